/* Each device's choices under its roofs. A floor is bytes over bandwidth or flops over the matrix
 * rate, whichever is larger, so the highest rates that the floors imply are the roofs. */
#include "bench/report/draw.h"

#include <math.h>
#include <string.h>

enum { LEFT = 58, RIGHT = 540, TOP = 34, BOTTOM = 320 };

/* Operations without matrix arithmetic have no intensity, and are drawn by their size. */
typedef enum chart_kind { BY_SIZE, BY_INTENSITY } chart_kind;

static const struct {
    const char *title, *across, *upward;
} labels[] = {
    [BY_SIZE] = {"Bound by memory", "MB that must move", "GB/s"},
    [BY_INTENSITY] = {"With matrix arithmetic", "flops for each byte that must move", "TFLOP/s"},
};

typedef struct chart {
    FILE *file;
    const bench_names *problems;
    const char *device;
    chart_kind kind;
    report_axis x, y;
    double gbps;
    double tflops[2]; /* for 16-bit inputs, and for the others */
} chart;

static bool is_drawn(const chart *plot, const report_problem *problem) {
    return problem->device == plot->device && problem->time > 0 && problem->bytes > 0 &&
           (problem->flops > 0) == (plot->kind == BY_INTENSITY);
}

static double across(const report_problem *problem) {
    return problem->flops > 0 ? problem->flops / problem->bytes : problem->bytes * 1e-6;
}

static double rate(const report_problem *problem, double time) {
    return problem->flops > 0 ? problem->flops / time * 1e-6 : problem->bytes / time * 1e-3;
}

static double peer_time(const report_problem *problem) {
    return problem->speed_up * problem->time;
}

static void find_roofs(chart *plot) {
    for (int pass = 0; pass < 2; pass++) {
        for (size_t index = 0; index < plot->problems->count; index++) {
            const report_problem *problem = plot->problems->records[index];
            if (problem->device != plot->device || problem->floor == 0) {
                continue;
            }
            const double gbps = problem->bytes / problem->floor * 1e-3;
            plot->gbps = fmax(plot->gbps, gbps);
            if (pass == 1 && problem->flops > 0 && gbps < 0.9 * plot->gbps) {
                const bool is_narrow = strstr(problem->line, "--dtype f16") != NULL ||
                                       strstr(problem->line, "--dtype bf16") != NULL;
                double *roof = &plot->tflops[!is_narrow];
                *roof = fmax(*roof, rate(problem, problem->floor));
            }
        }
    }
}

static void find_ranges(chart *plot) {
    for (size_t index = 0; index < plot->problems->count; index++) {
        const report_problem *problem = plot->problems->records[index];
        if (is_drawn(plot, problem)) {
            report_cover(&plot->x, across(problem));
            report_cover(&plot->y, rate(problem, problem->time));
            report_cover(&plot->y, problem->floor > 0 ? 1.1 * rate(problem, problem->floor) : 0);
            report_cover(&plot->y, problem->speed_up > 0 ? rate(problem, peer_time(problem)) : 0);
        }
    }
}

static void write_axes(const chart *plot) {
    for (int tick = 0; tick < plot->x.tick_count; tick++) {
        const double x = report_place(&plot->x, plot->x.ticks[tick]);
        fprintf(plot->file, "<path class='grid' d='M%.1f %dV%d'/><text x='%.1f' y='%d'>%g</text>\n",
                x, TOP, BOTTOM, x, BOTTOM + 17, plot->x.ticks[tick]);
    }
    for (int tick = 0; tick < plot->y.tick_count; tick++) {
        const double y = report_place(&plot->y, plot->y.ticks[tick]);
        fprintf(plot->file,
                "<path class='grid' d='M%d %.1fH%d'/>"
                "<text class='end' x='%d' y='%.1f'>%g</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4, plot->y.ticks[tick]);
    }
    fprintf(plot->file, "<text x='%d' y='%d'>%s</text><text class='end' x='%d' y='%d'>%s</text>\n",
            (LEFT + RIGHT) / 2, BOTTOM + 36, labels[plot->kind].across, LEFT - 2, TOP - 16,
            labels[plot->kind].upward);
    report_print(plot->file, "<text class='title' x='%f' y='16'>%s, on %s</text>\n",
                 (LEFT + RIGHT) / 2.0, labels[plot->kind].title, report_device_name(plot->device));
}

static void write_roof(const chart *plot, double x0, double y0, double x1, double y1, double value,
                       const char *unit) {
    const double x = report_place(&plot->x, x1);
    const double y = report_place(&plot->y, y1);
    const double start_x = report_place(&plot->x, x0);
    const double start_y = report_place(&plot->y, y0);
    const double share = y0 == y1 ? 1 : 0.5; /* how far along the label ends */
    report_print(
        plot->file,
        "<path class='roof' d='M%f %fL%f %f'/><text class='end' x='%f' y='%f'>%g %s</text>\n",
        start_x, start_y, x, y, start_x + share * (x - start_x) - 6,
        start_y + share * (y - start_y) - 6, value, unit);
}

static void write_roofs(const chart *plot) {
    if (plot->kind == BY_SIZE) {
        write_roof(plot, plot->x.least, plot->gbps, plot->x.most, plot->gbps, plot->gbps, "GB/s");
        return;
    }
    const double slope = plot->gbps * 1e-3;
    const double top = plot->tflops[0] > 0 ? plot->tflops[0] : plot->y.most;
    const double first = fmax(plot->x.least, plot->y.least / slope);
    const double last = fmin(plot->x.most, top / slope);
    if (first < last) {
        write_roof(plot, first, first * slope, last, last * slope, plot->gbps, "GB/s");
    }
    for (int index = 0; index < 2; index++) {
        const double roof = plot->tflops[index];
        if (roof >= plot->y.least && roof <= plot->y.most) {
            write_roof(plot, roof / slope, roof, plot->x.most, roof, roof,
                       index == 0 ? "TFLOP/s, 16-bit" : "TFLOP/s, f32");
        }
    }
}

static void write_point(const chart *plot, const report_problem *problem) {
    const char *unit = labels[plot->kind].upward;
    const double x = report_place(&plot->x, across(problem));
    const double y = report_place(&plot->y, rate(problem, problem->time));
    if (problem->speed_up > 0) {
        const double peer_rate = rate(problem, peer_time(problem));
        const double peer_y = report_place(&plot->y, peer_rate);
        report_print(plot->file,
                     "<path class='grid' d='M%f %fV%f'/><path class='peer' "
                     "d='M%f %fl4 4-4 4-4-4z'><title>%s, %g %s: %s</title></path>",
                     x, y, peer_y, x, peer_y - 4, report_peer_names[problem->best_peer], peer_rate,
                     unit, problem->line);
    }
    report_print(plot->file,
                 "<circle class='choice' cx='%f' cy='%f' r='4'><title>%g %s: %s</title></circle>\n",
                 x, y, rate(problem, problem->time), unit, problem->line);
}

static void write_chart(chart plot) {
    find_ranges(&plot);
    if (plot.x.most == 0) {
        return;
    }
    find_roofs(&plot);
    report_round_axis(&plot.x, 10);
    report_round_axis(&plot.y, 2);
    fprintf(plot.file, "<svg class='roofline' role='img' viewBox='0 0 %d %d'>\n", RIGHT + 20,
            BOTTOM + 44);
    write_axes(&plot);
    if (plot.gbps > 0) {
        write_roofs(&plot);
    }
    for (size_t index = 0; index < plot.problems->count; index++) {
        if (is_drawn(&plot, plot.problems->records[index])) {
            write_point(&plot, plot.problems->records[index]);
        }
    }
    fputs("</svg>\n", plot.file);
}

void report_write_rooflines(FILE *file, const bench_report *report) {
    for (size_t index = 0; index < report->devices.count; index++) {
        for (int kind = BY_SIZE; kind <= BY_INTENSITY; kind++) {
            write_chart((chart){.file = file,
                                .problems = &report->problems,
                                .device = report->devices.records[index],
                                .kind = (chart_kind)kind,
                                .x = {.start = LEFT, .end = RIGHT},
                                .y = {.start = BOTTOM, .end = TOP}});
        }
    }
}
