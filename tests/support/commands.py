"""What the tests of kiln-bench import share: other tools' commands, and their lines."""

from tests.support.project import FolderTest, bench

DRIVER = "./bin/MIOpenDriver"
CONV = "convfp16 -F 4 -n 8 -c 4 -H 9 -W 10 -k 6 -y 3 -x 2"
CONV_LINE = "conv-bwd-weight --dtype f16 --layout nchw --shape 8,4,9,10 --filters 6 --window 3,2"
FORWARD_LINE = CONV_LINE.replace("bwd-weight", "fwd")
DATA_LINE = CONV_LINE.replace("weight", "data")
UNDIRECTED = CONV.replace(" -F 4", "")
NORM = "-n 8 -c 4 -H 5 -W 6"
NORM_LINE = "batchnorm-bwd --dtype f32 --layout nchw --shape 8,4,5,6"
TRAINING_LINE = NORM_LINE.replace("bwd", "fwd")
INFERENCE_LINE = NORM_LINE.replace("bwd", "infer")
VOLUME = "--layout ndhwc --shape 2,4,7,8,9 --mode {} --window 1,2,3 --stride 3,2,1 --pad 0,0,1"


def logged(arguments, function="LogCmdConvolution"):
    return f"MIOpen(HIP): Command [{function}] {DRIVER} {arguments}"


def typed(arguments):
    return f"{DRIVER} {arguments}"


def profiler(arguments):
    return f"ckProfiler {arguments}"


def backward(line):
    return line.replace("pool-fwd", "pool-bwd").replace("--strides x=", "--strides dx=")


def both(line):
    return f"{line}\n{backward(line)}"


class Import(FolderTest):
    def read(self, text):
        return bench("import", self.write("log.txt", text))

    def expect(self, cases):
        for text, lines in cases.items():
            with self.subTest(text=text[:200]):
                expected = "".join(f"{line}  # 1 time\n" for line in lines.splitlines())
                self.assertEqual(self.succeed(self.read(text)), expected)

    def expect_skipped(self, cases):
        for text, cause in cases.items():
            with self.subTest(text=text):
                done = self.read(text)
                self.refuse(done, 1, "log.txt:1: skipped", cause, "1 skipped")
                self.assertEqual(done.stdout, "")
