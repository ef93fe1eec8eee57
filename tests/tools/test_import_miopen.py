"""kiln-bench import, on MIOpenDriver's commands."""

from tests.support.commands import (
    CONV,
    CONV_LINE,
    DATA_LINE,
    FORWARD_LINE,
    INFERENCE_LINE,
    NORM,
    NORM_LINE,
    TRAINING_LINE,
    UNDIRECTED,
    VOLUME,
    Import,
    backward,
    both,
    logged,
    typed,
)

POOL_LINE = "pool-fwd --dtype f32 --layout nchw --shape 2,4,9,8 --mode"


class MIOpen(Import):
    def test_convolution(self):
        last = "--in_layout NHWC --fil_layout NHWC --out_layout NHWC"
        old = "miopenFindConvolutionBackwardWeightsAlgorithm:"
        self.expect(
            {
                typed("conv -F 4"): "conv-bwd-weight --dtype f32 --layout nchw --shape 100,3,32,32"
                " --filters 32 --window 3,3",
                logged(f"{CONV} -p 1 -q 0 -u 2 -v 1 -l 1 -j 2 -m conv -g 2 -F 4 -t 1 -S -1"): (
                    f"{CONV_LINE} --stride 2,1 --pad 1,0 --dilation 1,2 --groups 2"
                ),
                logged(f"{CONV} {last} -F 4 -t 1"): CONV_LINE.replace("nchw", "nhwc"),
                typed(f"{CONV} -f NHWC -O NHWC"): (
                    f"{CONV_LINE} --strides dy=378,1,54,6 --strides dw=24,1,8,4"
                ),
                typed(f"{CONV} -_ 3 '-!' 7 -@ 1 -\\# 2 -$ 1 -^ 1 -& 0"): (
                    "conv-bwd-weight --dtype f16 --layout ncdhw --shape 8,4,7,9,10 --filters 6"
                    " --window 1,3,2 --stride 2,1,1 --pad 1,0,0"
                ),
                typed(f"{CONV} --in_d 7 -n 1 -number 8"): CONV_LINE,
                typed(f"{CONV} -p 5 -q 5 -z valid"): CONV_LINE,
                typed(f"{CONV} -q 5 --conv_stride_0 2 -z same"): (
                    f"{CONV_LINE} --stride 2,1 --pad 1,0"
                ),
                f"{old} {typed(UNDIRECTED)} -t 1": CONV_LINE,
                typed(f"{CONV} -p 2 -j 2 -z valid"): f"{CONV_LINE} --pad 2,0 --dilation 1,2",
                typed(f"{CONV} -p 2 -l 2 -z same"): f"{CONV_LINE} --pad 2,0 --dilation 2,1",
                typed(f"{CONV} -g 0"): CONV_LINE,
                typed(f"{CONV} -g -1 -M 0"): CONV_LINE,
                typed(f"{CONV.replace('fp16', '')} -M 0"): (
                    f"{CONV_LINE.replace('f16', 'f32')} --math tf32"
                ),
            }
        )

    def test_directions_of_convolution(self):
        self.expect(
            {
                typed(UNDIRECTED): f"{FORWARD_LINE}\n{DATA_LINE}\n{CONV_LINE}",
                typed(f"{CONV} -F 6"): f"{DATA_LINE}\n{CONV_LINE}",
                logged(f"{CONV} -F 1 -t 1"): FORWARD_LINE,
                typed(f"{CONV} -F 1 -O NHWC"): f"{FORWARD_LINE} --strides y=378,1,54,6",
                typed(f"{CONV} -F 2 -f NHWC"): f"{DATA_LINE} --strides w=24,1,8,4",
                f"miopenConvolutionForward: {typed(UNDIRECTED)} -t 1": FORWARD_LINE,
                f"miopenConvolutionBackwardData: {typed(UNDIRECTED)} -t 1": DATA_LINE,
            }
        )

    def test_transposed_convolution(self):
        layer = "convfp16 -m trans -n 8 -c 6 -H 5 -W 9 -y 3 -x 2 -u 2 -p 1 -z same"
        settings = " --stride 2,1 --pad 1,0"
        grouped = logged(f"{layer} -k 2 -g 2 -F 1 -t 1")
        self.expect(
            {
                typed(f"{layer} -k 4 -F 1"): DATA_LINE + settings,
                typed(f"{layer} -k 4 -F 2 -Y 1"): FORWARD_LINE.replace("9,", "10,") + settings,
                typed(
                    f"{layer} -k 4 -F 4 -I NHWC"
                ): f"{CONV_LINE}{settings} --strides dy=270,1,54,6",
                typed(f"{layer} -k 4 -g 2 -F 1"): f"{DATA_LINE}{settings} --groups 2",
                grouped: f"{DATA_LINE}{settings} --groups 2",
            }
        )
        self.assertIn("no output padding", self.read(grouped).stderr)
        self.expect_skipped({typed(f"{layer} -X 1"): "not below the stride"})

    def test_batchnorm(self):
        self.expect(
            {
                logged(f"bnorm {NORM} -M 1 --forw 0 -b 1 -r 1", "LogCmdBNorm"): NORM_LINE,
                typed(f"bnorm {NORM} -m 1 --forw 0 -b 1 -r 1"): NORM_LINE,
                typed(f"bnorm {NORM} -m 1 -F 0 -b 1 -r 1"): f"{NORM_LINE} --stats recompute",
                typed(f"bnorm {NORM} -b 1 -s 1"): f"{NORM_LINE} --reduce-dims 0",
                typed(f"bnormbfp16 {NORM} -D 2 -m 1 -I 0 -b 1 -s 1 --layout NDHWC"): (
                    "batchnorm-bwd --dtype bf16 --layout ndhwc --shape 8,4,2,5,6"
                ),
                typed(f"bnormfp16fp32 {NORM} -m 1 -b 1 -s 1"): (
                    f"{NORM_LINE.replace('f32', 'f16')} --type dy=f32 --type scale=f16"
                ),
            }
        )

    def test_batchnorm_forward(self):
        norm = f"bnorm {NORM} -m 1"
        neither = f"{TRAINING_LINE} --no-saved-stats --no-running-stats"
        self.expect(
            {
                typed(norm): neither,
                typed(f"{norm} -F 1 -b 1 -s 1 -r 1"): TRAINING_LINE,
                typed(f"{norm} -F 1 -s 1"): f"{TRAINING_LINE} --no-running-stats",
                typed(f"{norm} -F 2 -r 1"): INFERENCE_LINE,
                typed(f"{norm} -F 2 -s 1"): neither,
                typed(f"bnorm {NORM} -F 2 -r 1"): f"{INFERENCE_LINE} --reduce-dims 0",
                typed(f"bnormfp16fp32 {NORM} -m 1 -s 1 -r 1"): (
                    f"{TRAINING_LINE.replace('f32', 'f16')} --type scale=f16 --type bias=f16"
                ),
            }
        )

    def test_batchnorm_with_relu(self):
        norm = f"bnorm {NORM} -f 3 -x 1 -y 1 -z 1 -m 1 -I 0"
        self.expect(
            {
                logged(f"{norm} --forw 1 -b 0 -r 1 -s 1"): f"{TRAINING_LINE} --activation relu",
                logged(f"{norm} --forw 2 -b 0 -r 1"): f"{INFERENCE_LINE} --activation relu",
                logged(f"{norm} --forw 0 -b 1 -s 1"): f"{NORM_LINE} --activation relu",
            }
        )

    def test_the_logger_swapped_saved_and_running_statistics(self):
        training = f"bnorm {NORM} -m 1 --forw 1 -b 0"
        swapped = logged(f"{training} -s 1")
        corrected = logged(f"{training} -I 0 -s 1 --layout NCHW")
        either = logged(f"{training} -r 1 --layout NCHW")
        self.expect(
            {
                swapped: f"{TRAINING_LINE} --no-saved-stats",
                corrected: f"{TRAINING_LINE} --no-running-stats",
                either: f"{TRAINING_LINE} --no-running-stats",
                logged(f"{training} -s 1 -r 1"): TRAINING_LINE,
                logged(f"bnorm {NORM} -M 1 --forw 2 -b 0 -s 1"): INFERENCE_LINE,
            }
        )
        self.assertIn("may have corrected", self.read(either).stderr)
        self.assertNotIn("check", self.read(f"{swapped}\n{corrected}").stderr)

    def test_pooling(self):
        window = "-y 3 -x 2 -p 1 -q 0"
        spelled = "--window 3,2 --stride 2,1 --pad 1,0"
        sizes = "-n 2 -c 4 -H 9 -W 8"
        first = "--input 2x4x9x8,288x72x8x1"
        plain = "--window 3,3 --stride 1,1"
        self.expect(
            {
                typed(f"pool -M 0 {first} {window} -v 2 -u 1 -m max -F 1 -t 1"): (
                    f"{POOL_LINE} max {spelled} --indices window"
                ),
                typed(f"pool {sizes} {window} -u 2 -v 1 -m avg -t 1"): both(
                    f"{POOL_LINE} avg {spelled} --exclude-pad"
                ),
                typed(f"pool {first} {window} -u 1 -v 2 -m avg_in"): both(
                    f"{POOL_LINE} avg {spelled}"
                ),
                typed("pool -W 2x4x9x8,NCHW -m avg"): both(f"{POOL_LINE} avg {plain}"),
                typed("pool -W 2x4x9x8,400x100x10x1 -M 1 -I miopenIndexUint64"): both(
                    f"{POOL_LINE} max {plain} --indices plane"
                    " --strides x=400,100,10,1 --type indices=i64"
                ),
                typed("poolfp16 -W 2x4x7x8x9,2016x1x288x36x4 -Z 1 -y 2 -s 3 -v 2 -q 1"): both(
                    f"pool-fwd --dtype f16 {VOLUME.format('max')} --indices plane"
                ),
                typed(f"pool -d 3 {sizes} -D 5 -m avg"): both(
                    "pool-fwd --dtype f32 --layout ncdhw --shape 2,4,5,9,8 --mode avg"
                    " --window 3,3,3 --stride 1,1,1"
                ),
            }
        )

    def test_pad_modes_of_pooling(self):
        pool = "pool -W 2x4x9x8,NCHW -m avg -F 1 -v 2 -u 2"
        line = f"{POOL_LINE} avg --window 3,3 --stride 2,2"
        self.expect(
            {
                typed(f"{pool} -z same"): f"{line} --pad-end 2,1 --exclude-pad",
                typed(f"{pool} -z same -p 1 -q 1"): f"{line} --pad 1,1 --exclude-pad",
                typed(f"{pool} -z valid"): line,
                typed(f"{pool} -z valid -p 1"): f"{line} --pad 1,0 --pad-end 0,0 --exclude-pad",
            }
        )
        self.expect_skipped({typed(f"{pool} -z valid -q 1"): "leaves out windows"})

    def test_pooling_directions(self):
        line = f"{POOL_LINE} avg --window 3,3 --stride 1,1"
        pool = "pool -W 2x4x9x8,NCHW -m avg"
        oldest = typed("pool -n 2 -c 4 -H 9 -W 8 -m avg -t 1")
        self.expect(
            {
                typed(f"{pool} -F 0"): both(line),
                typed(f"{pool} -F 2"): backward(line),
                logged(f"{pool} -F 1 -t 1", "Pooling_logging_cmd"): line,
                logged(f"{pool} -F 0 -t 1", "Pooling_logging_cmd"): backward(line),
                f"miopenPoolingForward: {oldest}": line,
                f"miopenPoolingBackward: {oldest}": backward(line),
                typed(f"{pool} -O 2x4x7x6,NHWC"): (
                    f"{line} --strides y=168,1,24,4\n{backward(line)} --strides dy=168,1,24,4"
                ),
                typed(f"{pool} -D 2x4x9x8,400x100x10x1 -H 2x4x7x6,NHWC"): (
                    f"{line}\n{backward(line)} --strides dx=400,100,10,1 --strides dy=168,1,24,4"
                ),
            }
        )
        self.expect_skipped({typed(f"{pool} -H 2x4x9x8"): "-H with lengths"})

    def test_tensor_operations(self):
        line = "elementwise --dtype f32 --layout nchw --shape 8,4,5,6 --fn"
        addition = logged(
            f"tensorop -A 1.000000 -B 1.000000 -G 0.000000 {NORM} -o 2", "LogCmdTensorOp"
        )
        self.expect(
            {
                addition: f"{line} add",
                typed(f"tensorop {NORM} -o 3"): f"{line} multiply",
                typed(
                    f"tensorop {NORM} -o 1 -v -0.50"
                ): f"{line} scale --set alpha=-0.5 --in-place",
            }
        )
        self.assertIn("no strides, layouts or broadcasts", self.read(addition).stderr)

    def test_what_kiln_does_not_do(self):
        self.expect_skipped(
            {
                typed(f"{CONV} -I CHWN"): "layout CHWN",
                typed(f"{CONV} -Z 1"): "vectorised",
                typed(f"{CONV} -U fp8"): "cast type",
                typed("convint8 -n 8"): "convint8",
                logged("??? -n 8"): "???",
                logged("bnorm", "miopenBatchNormalizationBackward"): "no shape",
                typed(f"bnorm {NORM} -b 1 -f 8 -x 1 -y 1 -z 1"): "leaky_relu with other parameters",
                typed(f"bnorm {NORM} -F 2 -r 1 -I 1"): "already inverted",
                typed("pool -I miopenIndexUint16"): "16-bit indices",
                typed("tensorop -o 4"): "operation min",
                typed("tensorop -o 2 -B 0"): "change of layout",
            }
        )

    def test_damage_is_never_filled_in_with_defaults(self):
        self.expect_skipped(
            {
                logged(UNDIRECTED): "cut short",
                typed(f"{CONV} -p"): "-p without a value",
                typed(f"{CONV} -n=4"): "without a value",
                typed(f"{CONV} --batch 4"): "unknown flag --batch",
                typed(f"{CONV} loss 0.3 -p 1"): "other text",
                typed(f"{CONV} ..."): "left out",
                typed(f"{CONV} -n 8x"): "batchsize is '8x'",
                typed(f"{CONV} -n 99999999999999999999"): "batchsize",
                typed(f"{CONV} -u 0"): "stride",
                typed(f"{CONV} -g 3"): "must divide",
                typed(f"{CONV} -y 10"): "larger than the padded input",
                typed(CONV + " -V 0" * 100 + " -n 4"): "more than 160 words",
                typed("pool -W 2x4x9x8,72x8x1"): "a stride for each length",
            }
        )
