"""The models of gfx942 and sm_90, whose tile tests CI runs, leave no template out."""

import unittest

from codegen.catalog import read_catalog
from codegen.library import read_library
from codegen.sampling import MAIN_TARGETS
from tests.support.project import ROOT


class Coverage(unittest.TestCase):
    def test_every_template_runs_on_a_model(self):
        library = read_library(ROOT / "templates")
        templates = {
            template.path
            for operation in library.operations.values()
            for template in operation.templates.values()
        }
        modelled = set()
        for entry in read_catalog(ROOT / "instances.yaml", library).entries:
            if set(entry.targets) & set(MAIN_TARGETS):
                self.assertIn("host", entry.template.platforms, entry.template.path)
                modelled.add(entry.template.path)
        self.assertEqual(templates - modelled, set())
