package textfile_test

import (
	"testing"

	"github.com/reckon/reckon/internal/textfile"
)

func TestANamedEncodingAppliesToWhatIsNotUnicode(t *testing.T) {
	for _, file := range []string{"\x93\x8c\r\n", "東\n", "\xff\xfe\x71\x67\n\x00"} {
		if got, err := textfile.Decode([]byte(file), "CP932"); got != "東\n" || err != nil {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}
