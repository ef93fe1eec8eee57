#include "bench/report/draw.h"

#include <stdlib.h>
#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
    "<title>Kiln results</title>\n<style>\n"
    ":root{color-scheme:light dark;--paper:#fff;--text:#1f2328;--tint:#f4f6f8;--bad:#cf222e;"
    "--rule:#8884;--ink:" REPORT_INK ";--kiln:" REPORT_KILN ";--peer:" REPORT_PEER "}\n"
    "@media(prefers-color-scheme:dark){"
    ":root{--paper:#0d1117;--text:#e6edf3;--tint:#171d26;--bad:#ff7b72}}\n"
    "body{max-width:1240px;margin:0 auto;padding:24px;background:var(--paper);color:var(--text);"
    "font:15px/1.45 'Segoe UI',Helvetica,Arial,sans-serif;font-variant-numeric:tabular-nums}\n"
    "h1{margin:0}h2{margin:40px 0 8px}h3{margin:28px 0 0}p{margin:6px 0;color:var(--ink)}\n"
    "code{font:12px ui-monospace,Menlo,Consolas,monospace;overflow-wrap:anywhere}\n"
    "nav{margin:6px 0 12px}nav a{margin-right:20px;color:var(--peer);text-decoration:none}\n"
    "svg{max-width:100%;height:auto}.wide{overflow-x:auto}.bad{color:var(--bad)}\n"
    ".tiles{display:flex;flex-wrap:wrap;gap:12px;margin:20px 0 28px}\n"
    ".tiles div{flex:1 1 180px;padding:12px 16px;border-radius:8px;background:var(--tint)}\n"
    ".tiles b{display:block;font-size:28px}.tiles small{display:block;color:var(--ink)}\n"
    ".row{display:grid;grid-template-columns:minmax(300px,1fr) 340px repeat(4,68px);gap:0 6px;"
    "align-items:center;min-width:950px;font-size:13px;text-align:right}\n"
    ".row>:first-child{text-align:left;line-height:1.2;padding:2px 0}\n"
    "summary{cursor:pointer;border-top:1px solid var(--rule)}\n"
    "summary:hover,details[open]>summary,tr:hover{background:var(--tint)}\n"
    ".heading{position:sticky;top:0;background:var(--paper)}\n"
    "@media(min-width:1000px){div.wide{overflow:visible}}\n"
    ".heading,th{color:var(--ink);font-weight:400}\n"
    "table{border-collapse:collapse;font-size:13px;margin:8px 0}details table{margin-left:24px}\n"
    "td,th{padding:2px 0 2px 24px;text-align:right;white-space:nowrap}\n"
    "tr>:first-child{padding-left:0;text-align:left}.text{text-align:left;white-space:normal}\n"
    ".choice{color:var(--kiln);fill:var(--kiln);stroke:var(--paper)}tr.choice{font-weight:600}\n"
    ".peer{color:var(--peer);fill:var(--peer);stroke:var(--peer)}.slower{fill:none}\n"
    ".grid{stroke:var(--rule)}.run{stroke:var(--ink);opacity:.8}\n"
    ".roof{stroke:var(--text);stroke-width:1.5}.roofline{width:600px;margin-top:12px}\n"
    ".roofline text,.row text{fill:var(--ink);font-size:12px;text-anchor:middle}\n"
    ".roofline .end{text-anchor:end}.roofline .title{fill:var(--text);font-size:13px}\n"
    "</style></head><body>\n<h1>Kiln results</h1>\n"
    "<nav><a href='#roofline'>Roofline</a><a href='#problems'>Problems</a>"
    "<a href='#losers'>Instances that never win</a></nav>\n";

static const char marks[] = "<span class='choice'>&#9679;</span> the library&#8217;s choice, "
                            "<span class='peer'>&#9670;</span> the best peer";

static void write_devices(FILE *file, const bench_names *devices) {
    for (size_t index = 0; index < devices->count; index++) {
        report_print(file, "%s%s", index > 0 ? ", " : "",
                     report_device_name(devices->records[index]));
    }
}

static void write_tile(FILE *file, report_mean mean, const char *meaning) {
    if (mean.count > 0) {
        report_print(file,
                     "<div><b>%g&#215;</b>%s<small>geometric mean of %zu problem%s</small></div>\n",
                     report_mean_value(mean), meaning, mean.count, mean.count == 1 ? "" : "s");
    }
}

static void write_overview(FILE *file, const bench_report *report) {
    const size_t *runs = report->runs_by_status;
    const size_t uncompared = report->problems.count - report->means.speed_up.count;
    report_print(file, "<p>Problems: %zu. Instances: %zu. Kiln ran on ", report->problems.count,
                 report->instances.count);
    write_devices(file, &report->devices);
    fputs(report->peers.count > 0 ? ", and the peers on " : "; no peers were given", file);
    write_devices(file, &report->peer_devices);
    fputs(".</p>\n", file);
    if (report->peers.count > 0 && uncompared > 0) {
        report_print(file,
                     "<p>Problems left out of the speed-up: %zu. The choice failed or was not "
                     "timed, or no peer has that line on that device.</p>\n",
                     uncompared);
    }
    fputs("<div class='tiles'>\n", file);
    write_tile(file, report->means.speed_up, "speed-up over the best peer");
    write_tile(file, report->means.over_floor, "time over the floor");
    write_tile(file, report->means.over_fastest, "time over the fastest instance");
    report_print(file,
                 "<div><b class='%s'>%zu</b>runs failed<small>%zu passed, %zu unchecked</small>"
                 "</div></div>\n",
                 runs[REPORT_FAIL] > 0 ? "bad" : "", runs[REPORT_FAIL], runs[REPORT_PASS],
                 runs[REPORT_UNCHECKED]);
}

/* The farthest from winning come first. */
static int compare_instances(const void *first, const void *second) {
    const report_instance *a = first;
    const report_instance *b = second;
    if (a->nearest != b->nearest) {
        return a->nearest > b->nearest ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static void write_losers(FILE *file, const report_instance *losers, size_t count) {
    fputs("<div class='wide'><table><tr><th>instance</th><th>timed</th><th>failed</th>"
          "<th>at best, &#215; fastest</th><th class='text'>on</th></tr>\n",
          file);
    for (const report_instance *loser = losers; loser < losers + count; loser++) {
        report_print(file,
                     "<tr><td><code>%s</code></td><td>%zu</td><td class='%s'>%zu</td><td>%g</td>"
                     "<td class='text'><code>%s</code></td></tr>\n",
                     loser->name, loser->timed_runs, loser->failed_runs > 0 ? "bad" : "",
                     loser->failed_runs, loser->nearest,
                     loser->nearest_problem != NULL ? loser->nearest_problem->line : "");
    }
    fputs("</table></div>\n", file);
}

static bool write_never_winning(FILE *file, const bench_names *instances) {
    report_instance *losers = bench_allocate(instances->count * sizeof *losers);
    size_t count = 0;
    BENCH_TRY(losers != NULL);
    for (size_t index = 0; index < instances->count; index++) {
        const report_instance *instance = instances->records[index];
        if (instance->wins == 0) {
            losers[count++] = *instance;
        }
    }
    qsort(losers, count, sizeof *losers, compare_instances);
    report_print(
        file,
        "<h2 id='losers'>Instances that never win</h2>\n<p>%zu of %zu are the fastest on none of "
        "these problems. They may still serve other shapes or chips.</p>\n",
        count, instances->count);
    if (count > 0) {
        write_losers(file, losers, count);
    }
    free(losers);
    return true;
}

bool report_write_page(FILE *file, const bench_report *report) {
    fputs(head, file);
    write_overview(file, report);
    if (report->means.speed_up.count > 0) {
        report_write_summary(file, report);
    }
    fprintf(
        file,
        "<h2 id='roofline'>Roofline</h2>\n<p>%s. The roofs are the highest rates that the floors "
        "imply.</p>\n",
        marks);
    report_write_rooflines(file, report);
    fprintf(file,
            "<h2 id='problems'>Problems</h2>\n<p>Time in multiples of the floor, so left is "
            "faster: %s, "
            "<span class='peer'>&#9671;</span> other peers, | instances. Whatever is slower than "
            "the scale sits at its end. Click a problem for its table.</p>\n",
            marks);
    for (size_t index = 0; index < report->groups.count; index++) {
        BENCH_TRY(report_write_group(file, report, report->groups.records[index]));
    }
    BENCH_TRY(write_never_winning(file, &report->instances));
    fputs("</body></html>\n", file);
    return true;
}
