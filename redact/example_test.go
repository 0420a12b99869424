package redact_test

import (
	"fmt"
	"regexp"

	"github.com/reckon/reckon/redact"
)

func Example() {
	r := redact.New(redact.Config{
		Secrets:  []string{"open sesame"},
		Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP-\d{6}`)},
	})
	fmt.Println(r.String("EMP-204518 said open sesame to db.prod.internal (10.2.0.7), version 1.4.2."))
	fmt.Printf("%s\n", r.JSON([]byte(`{"user": "ada", "password": "swordfish"}`)))
	// Output:
	// [REDACTED_PATTERN] said [REDACTED_CREDENTIAL] to [REDACTED_HOST] ([REDACTED_IP]), version 1.4.2.
	// {"user": "ada", "password": "[REDACTED_CREDENTIAL]"}
}

func ExampleStream() {
	stream := redact.New(redact.Config{}).Stream()
	for _, delta := range []string{"Connect to 192.1", "68.4.20 and wait"} {
		fmt.Printf("%q\n", stream.Write(delta))
	}
	fmt.Printf("%q\n", stream.Flush())
	// Output:
	// "Connect to "
	// "[REDACTED_IP] and "
	// "wait"
}
