package redact

import (
	"fmt"
	"testing"
)

func TestKinds(t *testing.T) {
	for _, test := range [][3]string{
		{"DB_PASSWORD", "hunter2hunter2", "[CREDENTIAL]"},
		{"REGION", "eu-west-1", "[]"},
		{"", "[REDACTED_CREDENTIAL]", "[]"},
		{"", "10.1.2.3 and 10.1.2.4 have /home/ann/notes", "[IP PATH]"},
		{"DB", "postgres://db.example.com/sales", "[CONNECTION_STRING]"},
	} {
		if got := fmt.Sprint(New(Config{}).Kinds(test[0], test[1])); got != test[2] {
			t.Errorf("%s=%s: got %s, want %s", test[0], test[1], got, test[2])
		}
	}
}
