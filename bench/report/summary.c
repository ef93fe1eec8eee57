/* A row for each group: a bar from the best peer to the mean speed-up, and a dot for each line. */
#include "bench/report/draw.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 800, TOP = 66, ROW = 40, BOTTOM = 30, VALUE_WIDTH = 84, LETTER_WIDTH = 8 };

static bool is_compared(const report_group *group) {
    return group->means.speed_up.count > 0;
}

static void write_title(FILE *file, const bench_report *report) {
    report_print(file, "<text x='0' y='18' font-size='17' font-weight='600'>"
                       "Speed-up of Kiln over the best peer");
    if (report->devices.count == 1) {
        report_print(file, " on %s", report_device_name(report->devices.records[0]));
    }
    report_print(file, "</text>\n<text x='0' y='39' font-size='13'>The library&#8217;s own choice "
                       "against the fastest of cuDNN, PyTorch eager and torch.compile. "
                       "Bars: geometric mean. Dots: problems.</text>\n");
}

static void write_grid(FILE *file, const report_axis *axis, double bottom) {
    for (int tick = 0; tick < axis->tick_count; tick++) {
        const double x = report_place(axis, axis->ticks[tick]);
        report_print(file, "<path d='M%f %fV%f' stroke='" REPORT_INK "' opacity='.25'/>", x,
                     TOP - 6.0, bottom);
        fprintf(file,
                "<text x='%.1f' y='%.1f' font-size='12' text-anchor='middle'>%.3g&#215;</text>\n",
                x, bottom + 18, axis->ticks[tick]);
    }
    report_print(file, "<path d='M%f %fV%f' stroke='" REPORT_PEER "' stroke-width='2'/>\n",
                 report_place(axis, 1), TOP - 6.0, bottom);
}

static void write_row(FILE *file, const report_axis *axis, const char *name,
                      const report_group *group, double y) {
    const double mean = report_mean_value(group->means.speed_up);
    const double level = report_place(axis, 1);
    const double end = report_place(axis, mean);
    size_t count = 0;
    report_print(file,
                 "<rect x='%f' y='%f' width='%f' height='26' fill='" REPORT_KILN "' "
                 "opacity='.35'/><path d='M%f %fv26' stroke='" REPORT_KILN "' stroke-width='3'/>\n",
                 fmin(level, end), y - 13, fabs(end - level), end, y - 13);
    for (const report_problem *problem = group->first; problem != NULL; problem = problem->next) {
        if (problem->speed_up > 0) {
            report_print(file,
                         "<circle cx='%f' cy='%f' r='2.8' fill='" REPORT_KILN "'>"
                         "<title>%g&#215; %s</title></circle>\n",
                         report_place(axis, problem->speed_up), y + (double)(count * 2 % 5) * 4 - 8,
                         problem->speed_up, problem->line);
        }
        count++;
    }
    report_print(file, "<text x='0' y='%f' font-weight='600'>%s</text>", y - 1, name);
    report_print(file, "<text x='0' y='%f' font-size='11'>", y + 13);
    if (group->means.speed_up.count < count) {
        report_print(file, "%zu of ", group->means.speed_up.count);
    }
    report_print(file,
                 "%zu problem%s</text><text x='%f' y='%f' font-size='18' font-weight='700' "
                 "text-anchor='end' fill='" REPORT_KILN "'>%g&#215;</text>\n",
                 count, count == 1 ? "" : "s", (double)WIDTH, y + 6, mean);
}

void report_write_summary(FILE *file, const bench_report *report) {
    const bench_names *groups = &report->groups;
    report_axis axis = {.start = 130, .end = WIDTH - VALUE_WIDTH, .least = 1, .most = 2};
    double bottom = TOP;
    for (size_t index = 0; index < groups->count; index++) {
        if (is_compared(groups->records[index])) {
            const size_t letters = strlen(bench_name_of(groups, groups->records[index]));
            axis.start = fmin(fmax(axis.start, (double)(letters + 3) * LETTER_WIDTH), WIDTH / 2.0);
            bottom += ROW;
        }
    }
    for (size_t index = 0; index < report->problems.count; index++) {
        const report_problem *problem = report->problems.records[index];
        report_cover(&axis, problem->speed_up);
    }
    report_round_axis(&axis, 2);
    report_print(file,
                 "<svg xmlns='http://www.w3.org/2000/svg' role='img' width='%f' height='%f' "
                 "viewBox='-8 -4 %f %f' fill='" REPORT_INK "' font-size='14' "
                 "font-family='Segoe UI,Helvetica,Arial,sans-serif'>\n"
                 "<title>Speed-up of Kiln over the best peer</title>\n",
                 WIDTH + 16.0, bottom + BOTTOM, WIDTH + 16.0, bottom + BOTTOM);
    write_title(file, report);
    write_grid(file, &axis, bottom);
    double y = TOP - ROW / 2.0;
    for (size_t index = 0; index < groups->count; index++) {
        const report_group *group = groups->records[index];
        if (is_compared(group)) {
            y += ROW;
            write_row(file, &axis, bench_name_of(groups, group), group, y);
        }
    }
    report_print(file, "</svg>\n");
}
