package reckon_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func goTool(t *testing.T, cgo string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	var complaints strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED="+cgo), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(out)
}

func TestRootLinksNoHeavyPackage(t *testing.T) {
	heavy := map[string][]string{
		"MCP":      {"modelcontextprotocol"},
		"cloud":    {"github.com/aws/", "cloud.google.com/", "google.golang.org/", "oauth2", "github.com/Azure/", "/bedrock", "/vertex", "/foundry"},
		"terminal": {"charm", "cobra", "golang.org/x/term"},
		"database": {"database/sql", "duckdb", "sqlite", "pgx", "mysql"},
		"cluster":  {"temporal"},
		// Anthropic's SDK brings OpenTelemetry's API, which exports nothing.
		"telemetry": {"go.opentelemetry.io/otel/sdk", "go.opentelemetry.io/otel/exporters", "prometheus"},
	}
	packages := goTool(t, "1", "list", "-deps", ".")
	if !strings.Contains(packages, "/reckon/claude\n") {
		t.Fatalf("the list lacks package claude:\n%s", packages)
	}
	for name := range strings.FieldsSeq(packages) {
		for kind, marks := range heavy {
			for _, mark := range marks {
				if strings.Contains(name, mark) {
					t.Errorf("the root package links %s, a %s package", name, kind)
				}
			}
		}
	}
}

func TestRootNeedsNoCgo(t *testing.T) {
	if users := goTool(t, "1", "list", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}", "."); users != "" {
		t.Errorf("these use cgo:\n%s", users)
	}
	goTool(t, "0", "list", "-deps", ".") // fails if a package is left without files
}
