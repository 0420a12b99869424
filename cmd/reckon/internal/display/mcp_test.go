package display

import (
	"encoding/json"
	"testing"
)

func TestATypedNumberIsNotRounded(t *testing.T) {
	for _, text := range []string{"9007199254740993", "-2", "0.5"} {
		if got, _ := json.Marshal(typed(text, "number")); string(got) != text {
			t.Errorf("%s is sent as %s", text, got)
		}
	}
}
