"""kiln-bench import, on the text around the commands."""

import re

from tests.support.commands import CONV, CONV_LINE, DRIVER, NORM, NORM_LINE, Import, logged, typed
from tests.support.project import ROOT, bench


class Text(Import):
    def test_surroundings(self):
        command = typed(CONV)
        broken = command.replace(" -k", "{}-k")
        texts = [
            f"\ufeff{command}\r\n",
            f"[rank3]: node7 4411 MIOpen  12.345: Command [LogCmdFindConvolution] {command} -t 1",
            f" 45%|\u2588\u2588 | 9/20 [00:01<00:02]\r{command} 50%|\u2588\u2588 | 10/20\r",
            f"\x1b[1;32m{DRIVER}\x1b[0m \x1b[K{CONV}\x1b[0m",
            f"MIOpenDriver: {CONV}",
            f"C:\\rocm\\bin\\MIOpenDriver.exe {CONV} > out.txt -n 1",
            f"I ran `{command}` and it was slow. Is MIOpenDriver at fault?",
            f"Try {command}.",
            f"--- {command} --- running...",
            f"{command} # was -n 4",
            f"{command} | tee -p log",
            f'{{"log":"{command}\\n","stream":"stderr"}}',
            str(command.split()),
            broken.format(" \\\n    "),
            broken.format(" \\ \r\n> "),
            broken.format("\n  "),
            broken.format("\u00a0\0\0"),
            command.replace("-x", "\u2013x"),
            "x" * 100000 + command + " y" * 100000,
            command.encode("utf-16"),
        ]
        self.expect(dict.fromkeys(texts, CONV_LINE))

    def test_counts(self):
        strange = logged(f"{CONV} -I CHWN -t 1")
        lines = [typed(f"bnorm {NORM} -m 1 -b 1 -s 1"), strange, "", strange]
        lines += [f"{typed(CONV)} -F 4; {typed(CONV)} -V 0", logged(f"{CONV} -F 4 -t 1")]
        done = bench("import", "-", stdin="\n".join(lines))
        self.assertEqual(self.succeed(done), f"{NORM_LINE}  # 1 time\n{CONV_LINE}  # 3 times\n")
        self.assertEqual(
            done.stderr,
            "-:2: skipped MIOpenDriver convfp16: the layout CHWN at rank 4 (2 times)\n"
            "2 problems from 4 commands; 2 skipped\n",
        )

    def test_many_distinct_problems(self):
        text = "".join(f"{typed(CONV)} -n {count % 500 + 1}\n" for count in range(1000))
        expected = [CONV_LINE.replace("8,4", f"{n},4") + "  # 2 times" for n in range(1, 501)]
        self.assertEqual(self.succeed(self.read(text)).splitlines(), expected)

    def test_spelling_is_that_of_the_suites(self):
        text = "".join(path.read_text() for path in (ROOT / "bench/suites").glob("*.txt"))
        suite_lines = {re.sub(r"\s*#.*", "", line) for line in text.splitlines()}
        commands = [
            "bnormfp16 -n 128 -c 256 -H 56 -W 56 -m 1 -b 1 -L NHWC",
            "convfp16 -n 128 -c 144 -H 56 -W 56 -k 144 -u 2 -v 2 -p 1 -q 1 -g 144 -F 4"
            " -I NHWC -f NHWC -O NHWC",
            "poolfp16 -W 128x192x35x35,NHWC -m avg_in -p 1 -q 1 -F 1",
            "pool -W 128x64x112x112 -M 1 -u 2 -v 2 -p 1 -q 1 -F 1",
        ]
        lines = self.succeed(self.read("\n".join(map(typed, commands)))).splitlines()
        self.assertEqual(len({line.split("  #")[0] for line in lines} & suite_lines), 4, lines)

    def test_wrong_calls(self):
        self.refuse(self.read("nothing here\n"), 1, "MIOPEN_ENABLE_LOGGING_CMD=1")
        self.refuse(bench("import"), 2, "at least one file")
        self.refuse(bench("import", self.folder / "absent"), 2, "absent: No such file")
        self.refuse(bench("import", self.folder), 2, "Is a directory")
