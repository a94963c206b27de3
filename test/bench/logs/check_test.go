package logs

import "testing"

func TestOnlyAPeerMayRoundOrWriteNull(t *testing.T) {
	const want = `{"a":19.99,"b":[{"c":"d"}]}` + "\n"
	for _, c := range []struct {
		output       string
		ours, theirs bool
	}{
		{`{"b":[{"c":"d"}],"a":19.99}`, true, true},
		{`{"a":19.990000000000002,"b":[{"c":"d"}]}`, false, true},
		{`{"a":19.99,"b":[{"c":"d"}],"e":null}`, false, true},
		{`{"a":19.98,"b":[{"c":"d"}]}`, false, false},
		{`{"a":"19.99","b":[{"c":"d"}]}`, false, false},
		{`{"a":19.99,"b":[{"c":"e"}]}`, false, false},
		{`{"a":19.99}`, false, false},
		{want + want, false, false},
		{``, false, false},
	} {
		if err := Check([]byte(want), []byte(c.output)); (err == nil) != c.ours {
			t.Errorf("tailrace's %s: %v", c.output, err)
		}
		if err := (Program{}).Check([]byte(want), []byte(c.output)); (err == nil) != c.theirs {
			t.Errorf("a peer's %s: %v", c.output, err)
		}
	}
}
