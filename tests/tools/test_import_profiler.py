"""kiln-bench import, on ckProfiler's commands."""

from tests.support.commands import (
    CONV_LINE,
    DATA_LINE,
    FORWARD_LINE,
    NORM_LINE,
    TRAINING_LINE,
    VOLUME,
    Import,
    profiler,
)

GEOMETRY = "3 2 9 10 1 1 1 1 0 0 0 0"
GROUPS = "--length 2 4 7 8 9 --wsize 1 2 3 --wstride 3 2 1 --pad1 0 0 1 --pad2 0 0 1"


class Profiler(Import):
    def test_batchnorm(self):
        self.expect(
            {
                profiler("bnorm_bwd -D 8,5,6,4 -R 0,1,2 -v 1 0 1 2 1"): (
                    "batchnorm-bwd --dtype f16 --layout nhwc --shape 8,4,5,6"
                    " --type dy=f32 --type scale=f16"
                ),
                profiler("bnorm_bwd 1 0 2 1 --inOutLengths=8,4,5,6 -R0,2,3"): (
                    f"{NORM_LINE} --stats recompute"
                ),
                profiler("bnorm_bwd -D 8,4,5,6 --reduceDims 3,1,0 6 1 2 1"): (
                    f"{NORM_LINE.replace('f32', 'f64')} --reduce-dims 0,1,3"
                ),
                profiler("bnorm_fwd -D 8,4,5,6 -R 0,2,3 1 1 1 2 1"): TRAINING_LINE,
                profiler("bnorm_fwd -D 8,4,5,6 -R 0,2,3 1 0 1 2 1"): (
                    f"{TRAINING_LINE} --no-running-stats"
                ),
                profiler("bnorm_fwd -D 8,4,5,6 -R 0,2,3 1 1 0 2 1"): (
                    f"{TRAINING_LINE} --no-saved-stats"
                ),
                profiler("bnorm_infer -D 8,5,6,4 -R 0,1,2 5 2 1"): (
                    "batchnorm-infer --dtype bf16 --layout nhwc --shape 8,4,5,6"
                    " --type scale=bf16 --type bias=bf16"
                ),
            }
        )

    def test_convolution(self):
        last = CONV_LINE.replace("nchw", "nhwc")
        grouped = "grouped_conv_bwd_weight {} 1 1 0 1 2 2 8 3 2 " + GEOMETRY
        self.expect(
            {
                profiler(f"conv2d_bwd_weight 1 1 1 1 1 1 0 1 8 6 4 {GEOMETRY} 4"): last,
                profiler(f"convnd2d_bwd_weight 1 0 0 0 1 1 0 1 4 8 6 4 {GEOMETRY}"): CONV_LINE,
                profiler(f"conv_bwd_weight 1 1 1 1 0 1 2 1 8 6 4 {GEOMETRY} 1"): last,
                profiler(grouped.format("1 2") + " -1"): f"{last} --groups 2",
                profiler(grouped.format("--instance 3 1 4") + " all"): f"{CONV_LINE} --groups 2",
                profiler(grouped.format("1 3") + " 1 2>&1"): (
                    f"{CONV_LINE} --groups 2 --strides dw=12,1,4,2"
                ),
                profiler("grouped_conv_bwd_weight 2 1 1 1 0 1 1 1 8 6 4 3 20 2 3 1 0 1"): (
                    "conv-bwd-weight --dtype bf16 --layout nwc --shape 8,4,20 --filters 6"
                    " --window 3 --stride 2 --pad 1 --pad-end 0 --dilation 3 --type dw=f32"
                ),
            }
        )
        self.expect_skipped(
            {
                profiler(grouped.format("1 1") + " 1"): "groups outermost",
                profiler(grouped.format("4 2") + " 1"): "data type 4",
                profiler(grouped.format("1 2")): "23 arguments where it takes 24",
            }
        )

    def test_other_directions_of_convolution(self):
        rest = f"1 1 0 1 2 2 8 3 2 {GEOMETRY}"
        forward, data = (f"{line} --groups 2" for line in (FORWARD_LINE, DATA_LINE))
        self.expect(
            {
                profiler(f"grouped_conv_fwd 1 1 {rest}"): forward.replace("nchw", "nhwc"),
                profiler(f"grouped_conv_fwd 2 3 0 {rest}"): forward.replace("f16", "bf16"),
                profiler(f"grouped_conv_fwd 8 3 1 {rest}"): (
                    f"{forward.replace('f16', 'f32')} --math tf32"
                ),
                profiler(f"grouped_conv_bwd_data 1 2 {rest}"): f"{data} --strides w=12,1,4,2",
                profiler(f"grouped_conv_bwd_data 3 3 {rest} 0"): (
                    f"{data.replace('f16', 'f32')} --math tf32"
                ),
            }
        )
        self.expect_skipped(
            {
                profiler(f"grouped_conv_fwd 1 0 {rest}"): "groups outermost",
                profiler(f"grouped_conv_fwd 3 1 {rest}"): "data type 3",
                profiler(f"grouped_conv_bwd_data 1 1 {rest} 0 0"): "25 arguments",
            }
        )

    def test_pooling(self):
        self.expect(
            {
                profiler(f"max_pool3d_fwd 5 1 2 0 1 1 {GROUPS}"): (
                    f"pool-fwd --dtype bf16 {VOLUME.format('max')} --indices plane"
                ),
                profiler(f"pool3d_fwd 1 1 2 0 1 0 1 --wdilation 1 2 1 {GROUPS}"): (
                    f"pool-fwd --dtype f32 {VOLUME.format('avg')} --dilation 1,2,1"
                ),
                profiler("pool3d_fwd"): "pool-fwd --dtype f16 --layout ndhwc --shape 2,32,30,30,30"
                " --mode max --window 2,2,2 --stride 2,2,2 --pad 1,1,1",
                profiler(
                    "max_pool2d_fwd 1 1 2 0 1 0 --length 2 4 9 8 --wsize 3 2 --wstride 1 1"
                    " --wdilation 1 1 --pad1 0 0 --pad2 0 0"
                ): "pool-fwd --dtype bf16 --layout nhwc --shape 2,4,9,8 --mode max --window 3,2"
                " --stride 1,1",
            }
        )

    def test_pooling_backward(self):
        plane = "--length 2 4 9 8 --wsize 3 2 --wstride 1 1 --wdilation 1 1 --pad1 0 0 --pad2 0 0"
        line = "pool-bwd --dtype bf16 --layout nhwc --shape 2,4,9,8 --mode {} --window 3,2"
        volume = f"--wdilation 1 1 1 {GROUPS}"
        self.expect(
            {
                profiler(f"max_pool3d_bwd 5 1 2 0 1 {volume}"): (
                    f"pool-bwd --dtype bf16 {VOLUME.format('max')} --indices plane"
                ),
                profiler(f"avg_pool3d_bwd 1 1 2 0 1 {volume}"): (
                    f"pool-bwd --dtype f32 {VOLUME.format('avg')}"
                ),
                profiler(f"max_pool2d_bwd 5 1 2 0 1 {plane}"): (
                    f"{line.format('max')} --stride 1,1 --indices plane"
                ),
                profiler(f"avg_pool2d_bwd 5 1 2 0 1 {plane}"): f"{line.format('avg')} --stride 1,1",
            }
        )
        self.expect_skipped({profiler(f"max_pool2d_bwd 2 1 2 0 1 {plane}"): "data type 2"})

    def test_permute(self):
        line = "elementwise --dtype f32 --layout nchw --shape 2,3,4,5 --fn scale"
        start = "permute_scale 0 1 1 0 1 2 3 4 5"
        self.expect(
            {
                profiler(f"{start} 0 1 2 3 0 2 3 1"): f"{line} --out-layout nhwc --set alpha=2",
                profiler(f"{start} 60 20 5 1 60 1 15 3"): f"{line} --out-layout nhwc --set alpha=2",
                profiler(f"{start} 0 1 2 3 0 1 3 2"): (
                    f"{line} --strides out=60,20,1,4 --set alpha=2"
                ),
                profiler("permute_scale 1 1 1 0 1 7 0 0"): (
                    "elementwise --dtype f16 --shape 7 --fn scale --set alpha=2"
                ),
            }
        )

    def test_what_it_does_not_run_or_kiln_does_not_do(self):
        self.expect_skipped(
            {
                profiler("gemm 1 1 1 1 0 5"): "ckProfiler gemm",
                profiler("bnorm_bwd -D 8,5,6,4 -R 0,1,2 3 1 2 1"): "data type 3",
                profiler("bnorm_fwd -D 8,5,6,4 -R 0,1,2 0 1 2 1"): "too few arguments",
                profiler("bnorm_bwd -D 8,5,4 -R 0,1 0 1 2 1"): "4 lengths",
                profiler(f"pool3d_fwd 0 1 2 0 1 0 --wdilation 1 1 1 {GROUPS}"): "takes 7",
                profiler(f"pool3d_fwd 0 1 2 0 1 0 0 {GROUPS}"): "no --wdilation",
                profiler("permute_scale 0 1 1 0 1 2 3 0 0 0 1"): "misses an axis",
            }
        )
