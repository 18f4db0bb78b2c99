import unittest

from wordcount import top


class TopTest(unittest.TestCase):
    def test_breaks_ties_alphabetically(self):
        self.assertEqual(top("c b a c", 2), ["c", "a"])
