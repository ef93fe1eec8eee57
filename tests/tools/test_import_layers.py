"""kiln-bench import, on fusions, activations and norms."""

from tests.support.commands import FORWARD_LINE, UNDIRECTED, Import, logged, profiler, typed

FUSED = UNDIRECTED.replace("conv", "CBAInfer")
SIZES = "-n 8 -c 4 -H 5 -W 6"


class Fusions(Import):
    def test_after_a_convolution(self):
        bias = f"{FORWARD_LINE} --after bias{{}} --per-channel bias"
        norm = f"{FORWARD_LINE} --after affine{{}} --per-channel scale,shift"
        sizes = FUSED.removeprefix("CBAInferfp16")
        self.expect(
            {
                typed(f"{FUSED} -M 1"): norm.format("_relu"),
                typed(f"{FUSED} -F 3 -M 1"): norm.format(""),
                typed(f"{FUSED} -F 4"): bias.format("_relu"),
                typed(f"{FUSED} -J 4 -m 0"): bias.format(""),
                typed(f"{FUSED} -J 6 -m 6"): bias.format(""),
                typed(f"{FUSED} -F 5 -m 7 -A 6"): f"{FORWARD_LINE} --after relu6",
                logged(f"fp16 -J 1 {sizes} -g 1"): norm.format("_relu"),
                logged(f"-J 6 {sizes} -g 1"): bias.format("").replace("f16", "f32"),
            }
        )
        self.assertIn("no activation", self.read(logged(f"{FUSED} -F 4 -g 1")).stderr)
        self.expect_skipped(
            {
                typed(FUSED): "for each activation",
                typed(f"{FUSED} -F 4 -m 1"): "bias and then sigmoid",
            }
        )

    def test_batchnorm_alone(self):
        line = "batchnorm-infer --dtype f32 --layout nchw --shape 8,4,5,6"
        self.expect(
            {
                typed(f"CBAInfer -F 2 {SIZES} -m 0"): f"{line} --reduce-dims 0",
                logged(f"CBAInfer -F 2 {SIZES} -m 1"): f"{line} --activation relu",
                logged(f"CBAInfer -J 2 {SIZES} -D 2 -m 1 -I 0"): (
                    "batchnorm-infer --dtype f32 --layout ncdhw --shape 8,4,2,5,6 --activation relu"
                ),
            }
        )

    def test_activations(self):
        line = "elementwise --dtype f16 --layout nchw --shape 8,4,5,6 --fn"
        activ = f"activfp16 {SIZES}"
        self.expect(
            {
                typed(activ): f"{line} relu\n{line} relu.backward",
                logged(f"{activ} -m 8 --forw 2 -A 0.010000 -B 0 -G 0"): (
                    f"{line} leaky_relu.backward"
                ),
                **{
                    typed(f"{activ} -F 1 -m {mode}"): f"{line} {name}"
                    for mode, name in enumerate(
                        ["copy", "sigmoid", "tanh", "relu", "softplus", "abs"]
                    )
                },
            }
        )
        self.expect_skipped(
            {
                typed(f"{activ} -m 6"): "the activation 6",
                typed(f"{activ} -m 8 -A 0.2"): "leaky_relu with other parameters",
            }
        )


class Norms(Import):
    def test_group_norm(self):
        line = "groupnorm-fwd --dtype f32 --layout {} --groups 4"
        self.expect(
            {
                typed(f"groupnorm {SIZES} -m 1"): line.format("ncdhw --shape 8,4,14,5,6"),
                typed(f"groupnormfp32 {SIZES} -m 1 -F 1"): line.format("nchw --shape 8,4,5,6"),
                logged("groupnorm -n 8 -c 4 -W 6 -g 4 -m 1 -F 1"): line.format("ncw --shape 8,4,6"),
                typed(f"groupnorm {SIZES} -D 0 -e 0.001"): (
                    f"{line.format('nchw --shape 8,4,5,6')} --epsilon 0.001 --no-scale --no-bias"
                ),
                profiler("groupnorm 0 1 2 0 1 --length 8 5 6 2 3"): (
                    "groupnorm-fwd --dtype f16 --layout nhwc --shape 8,6,5,6 --groups 2"
                    " --epsilon 1e-06 --param-dtype f16 --no-saved-stats"
                ),
                profiler("groupnorm_bwd_data 1 1 2 0 1 --length 8 5 6 4 1"): (
                    line.format("nhwc --shape 8,4,5,6").replace("fwd", "bwd")
                ),
            }
        )
        self.expect_skipped(
            {
                typed(f"groupnorm {SIZES} -g 3"): "do not divide",
                profiler("groupnorm 0 1 2 0 1 --length 8 5 6 2"): "N H W G C",
            }
        )

    def test_layer_norm(self):
        line = "layernorm-fwd --dtype f32 --shape 8,4,5,6"
        rows = logged("layernormbfp16 -n 8 -c 4 -F 2 -m 1")
        last = line.replace("--shape", "--layout nhwc --shape")
        self.expect(
            {
                typed(f"layernorm {SIZES} -m 1"): line,
                typed("layernorm -X 8x4x5x6 -o 2 -m 1"): f"{line} --reduce-dims 2,3",
                typed("layernorm -N 8 -C 4 -H 5 -W 6 -L NHWC -m 1"): (
                    f"{last}\n{last.replace('fwd', 'bwd')}"
                ),
                rows: "layernorm-bwd --dtype bf16 --shape 8,4 --param-dtype bf16",
                profiler("layernorm_fwd 1 1 2 0 1 --length 8 4 5 6"): (
                    f"{line} --reduce-dims 1,2,3 --epsilon 0.0001 --no-saved-stats"
                ),
                profiler("layernorm_bwd_gamma_beta 1 1 2 0 1 --length 8 4"): (
                    "layernorm-bwd --dtype f32 --shape 8,4"
                ),
            }
        )
        self.assertIn("which axes", self.read(rows).stderr)
        self.expect_skipped({typed("layernorm -X 8x4"): "past the last"})
