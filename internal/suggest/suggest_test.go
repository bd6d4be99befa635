package suggest

import "testing"

func TestFindNearest_SuggestsOnlySimilarNames(t *testing.T) {
	known := []string{"arm", "all", "len", "True", "treatment", "g.star"}
	for name, expected := range map[string]string{"amr": "arm", "true": "True", "tretmnt": "treatment", "null": "", "open": "", "nope.star": "", "x": ""} {
		if got := FindNearest(name, known); got != expected {
			t.Errorf("%s: got %q, expected %q", name, got, expected)
		}
	}
}
