"""Suite files, and the flags of a problem line."""

import tempfile
import unittest
from pathlib import Path

from bench.peers.errors import PeersError, ProblemError
from bench.peers.flags import Flags, finite_number
from bench.peers.geometry import Image, Window, read_image, read_window
from bench.peers.suite import Line, read_suite


def read_bytes(content: bytes) -> list[Line]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "pooling.txt")
        path.write_bytes(content)
        return read_suite(path)


def parse(text: str) -> tuple[Image, Window]:
    flags = Flags(f"pool-fwd {text}")
    image = read_image(flags, range(3, 6))
    window = read_window(flags, image)
    flags.finish()
    return image, window


class SuiteTest(unittest.TestCase):
    def test_bom_crlf_blank_lines_and_comments(self) -> None:
        lines = read_bytes(b"\xef\xbb\xbfa --x 1\r\n\r\n# note\r\n  b  --y 2  # why\r\nc")
        self.assertEqual(
            [(line.suite, line.number, line.problem) for line in lines],
            [("pooling", 1, "a --x 1"), ("pooling", 4, "b  --y 2"), ("pooling", 5, "c")],
        )

    def test_unusable_files(self) -> None:
        for content, message in ((b"# only this\n", "no problem"), (b"\xff\xfe", "not UTF-8")):
            with self.subTest(message), self.assertRaisesRegex(PeersError, message):
                read_bytes(content)


class FlagsTest(unittest.TestCase):
    def test_switches_and_repeats(self) -> None:
        flags = Flags("operation --ceil --set a=1 --set b=-2")
        self.assertTrue(flags.switch("--ceil"))
        self.assertFalse(flags.switch("--exclude-pad"))
        self.assertEqual(flags.repeated("--set"), ["a=1", "b=-2"])
        flags.finish()

    def test_a_switch_takes_no_value(self) -> None:
        with self.assertRaisesRegex(ProblemError, "--ceil"):
            Flags("operation --ceil 0").switch("--ceil")

    def test_numbers_are_finite(self) -> None:
        self.assertEqual(finite_number("--epsilon", "1e-3"), 0.001)
        for text in ("", "nan", "inf", "small"):
            with self.subTest(text), self.assertRaisesRegex(ProblemError, "--epsilon"):
                finite_number("--epsilon", text)


class GeometryTest(unittest.TestCase):
    def test_defaults(self) -> None:
        image, window = parse("--dtype f32 --shape 2,3,8,9 --window 3,2")
        self.assertEqual(image, Image("f32", 4, (2, 3, 8, 9), channels_last=False))
        self.assertEqual(window, Window((3, 2), (1, 1), (1, 1), (0, 0)))

    def test_every_spelling_of_kiln_bench(self) -> None:
        plain = parse("--dtype f32 --layout nhwc --shape 2,3,8,9 --window 3,2")
        spelled = "--LAYOUT=Channels-Last --shape '2,3,8,9' --window 3,2 --instance auto --print"
        self.assertEqual(parse(spelled), plain)
        self.assertFalse(parse("--layout channels-first --shape 2,3,8 --window 3")[0].channels_last)

    def test_one_dimension_becomes_two(self) -> None:
        image, window = parse(
            "--dtype f16 --layout nwc --shape 2,3,20 --window 3 --stride 2 --dilation 4 --pad 1"
        )
        self.assertEqual(image, Image("f16", 3, (2, 3, 1, 20), channels_last=True))
        self.assertEqual(window, Window((1, 3), (1, 2), (1, 4), (0, 1)))
        self.assertEqual(window.output_lengths(image.shape[2:]), (1, 7))

    def test_window_must_fit(self) -> None:
        image, window = parse("--dtype f32 --shape 1,1,4 --window 5")
        with self.assertRaisesRegex(ProblemError, "--window"):
            window.output_lengths(image.shape[2:])

    def test_errors_name_the_flag(self) -> None:
        valid = "--dtype f16 --shape 2,3,8,8 --window 3,3"
        cases = {
            "--dtype f8 --shape 2,3,8 --window 3": "--dtype f8",
            "--dtype f16 --shape 2,3": "--shape has rank 2",
            "--dtype f16 --shape 2,,8": "--shape 2,,8",
            f"{valid} --layout ndhwc": "--layout ndhwc",
            f"{valid} --stride 2": "--stride 2",
            f"{valid} --stride 0,1": "--stride 0,1",
            f"{valid} --pad -1,0": "--pad -1,0",
            f"{valid} --pad": "--pad needs a value",
            f"{valid} --pad 1,1 --pad-end 0,1": "--pad-end",
            f"{valid} --window 2,2": "--window is given 2 times",
            f"{valid} --strides x=1,2,3,4 --type y=f32": "--strides, --type",
            f"{valid} stray": "stray",
        }
        for text, message in cases.items():
            with self.subTest(text), self.assertRaisesRegex(ProblemError, message):
                parse(text)
