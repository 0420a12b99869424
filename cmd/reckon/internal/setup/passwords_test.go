package setup_test

import (
	"testing"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

func TestAReportKeepsATableThatIsNamedLikeThePassword(t *testing.T) {
	t.Setenv("PGPASSWORD", "sales2024")
	t.Setenv("MYSQL_PWD", "Zq7-9Xw2Lk")
	r, err := setup.Redactor(new(settings.Settings))
	if err != nil {
		t.Fatal(err)
	}
	got := r.String("FROM sales2024 with PGPASSWORD=sales2024 or Zq7-9Xw2Lk")
	if want := "FROM sales2024 with PGPASSWORD=[REDACTED_CREDENTIAL] or [REDACTED_CREDENTIAL]"; got != want {
		t.Errorf("got %q", got)
	}
}
