"""Lists, for KILN_INSTANCES, a sample in one type of each template that gfx942 does not have."""

from codegen.catalog import read_catalog
from codegen.expand import expand
from codegen.library import read_library
from codegen.sampling import sample, template_of
from tests.support.project import ROOT


def choose(instances):
    covered = {template_of(each) for each in instances if "gfx942" in each.targets}
    rest = [each for each in instances if "sm_90" in each.targets]
    rest = [each for each in rest if template_of(each) not in covered]
    signatures = {template_of(each): each.signature for each in reversed(rest)}
    return sample([each for each in rest if each.signature == signatures[template_of(each)]])


if __name__ == "__main__":
    catalog = read_catalog(ROOT / "instances.yaml", read_library(ROOT / "templates"))
    print(*(each.name for each in choose(expand(catalog.entries))), sep=";")
