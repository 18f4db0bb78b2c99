import unittest

from wordcount import count


class LowerTest(unittest.TestCase):
    def test_ignores_case(self):
        self.assertEqual(count("Go go GO"), {"go": 3})
