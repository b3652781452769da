package runstream

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func data(seq uint64, payload string) Frame[string] {
	return Frame[string]{Seq: seq, Kind: KindData, Data: payload}
}

func end(seq uint64, terminal Terminal) Frame[string] {
	return Frame[string]{Seq: seq, Kind: KindTerminal, Terminal: terminal}
}

func TestOutcomeOfAStream(t *testing.T) {
	cause := errors.New("disk full")
	type frames = []Frame[string]
	for name, c := range map[string]struct {
		frames frames
		want   error
	}{
		"complete":                  {frames{data(1, "a"), end(2, Complete())}, nil},
		"gaps in the numbers":       {frames{data(1, "a"), data(5, "b"), end(9, Complete())}, nil},
		"truncated":                 {frames{end(1, Truncated("max_result_rows"))}, ErrTruncated},
		"failed":                    {frames{data(1, "a"), end(2, Failed(cause))}, cause},
		"complete with a cause":     {frames{end(1, Terminal{State: StateComplete, Cause: cause})}, cause},
		"no frames":                 {nil, ErrIncomplete},
		"no terminal":               {frames{data(1, "a")}, ErrIncomplete},
		"starts at 0":               {frames{end(0, Complete())}, ErrMalformed},
		"starts at 2":               {frames{end(2, Complete())}, ErrMalformed},
		"repeats a number":          {frames{data(1, "a"), data(1, "a"), end(2, Complete())}, ErrMalformed},
		"goes back":                 {frames{data(1, "a"), data(3, "c"), data(2, "b"), end(4, Complete())}, ErrMalformed},
		"no kind":                   {frames{{Seq: 1}, end(2, Complete())}, ErrMalformed},
		"unknown kind":              {frames{{Seq: 1, Kind: 9}}, ErrMalformed},
		"no state":                  {frames{end(1, Terminal{})}, ErrMalformed},
		"unknown state":             {frames{end(1, Terminal{State: 9})}, ErrMalformed},
		"data after the terminal":   {frames{end(1, Complete()), data(2, "a")}, ErrMalformed},
		"success after the failure": {frames{end(1, Failed(cause)), end(2, Complete())}, ErrMalformed},
	} {
		var collector Collector[string]
		var refusal error
		for _, frame := range c.frames {
			refusal = collector.Push(frame)
		}
		if err := collector.Err(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if (refusal != nil) != errors.Is(c.want, ErrMalformed) {
			t.Errorf("%s: the last Push returned %v", name, refusal)
		}
	}
}

func TestCollectorKeepsWhatItAdmits(t *testing.T) {
	var c Collector[string]
	for _, frame := range []Frame[string]{data(1, "a"), {Seq: 2, Kind: KindProgress, Progress: Progress{ReadRows: 7}}, data(3, "b")} {
		if err := c.Push(frame); err != nil {
			t.Fatal(err)
		}
	}
	_, ended := c.Terminal()
	if c.Push(data(3, "refused")) == nil || ended || !slices.Equal(c.Data(), []string{"a", "b"}) || c.Progress().ReadRows != 7 {
		t.Errorf("got %q, %+v, ended: %v", c.Data(), c.Progress(), ended)
	}
}

func TestTerminalErr(t *testing.T) {
	if (Terminal{}).Err() == nil || Failed(nil).Err() == nil {
		t.Error("a forgotten field reads as success")
	}
	if err := Truncated("max_result_rows=20").Err(); !strings.Contains(err.Error(), "max_result_rows=20") {
		t.Errorf("%v does not name the limit", err)
	}
}
