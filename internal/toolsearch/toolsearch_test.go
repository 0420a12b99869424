package toolsearch

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
)

// catalog returns the tools of public MCP servers, named server_tool.
func catalog(t testing.TB) []Doc {
	var servers map[string]struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}
	if err := json.Unmarshal(corpus.Read(t, "data/mcp/tool-catalogs.json"), &servers); err != nil {
		t.Fatal(err)
	}
	var docs []Doc
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		for _, tool := range servers[server].Tools {
			docs = append(docs, Doc{server + "_" + tool.Name, tool.Description, tool.InputSchema})
		}
	}
	return docs
}

func TestLabelledRequests(t *testing.T) {
	docs := catalog(t)
	index := New(docs)
	for _, file := range []string{"requests.tsv", "later.tsv"} {
		data, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		var first, five, all int
		for line := range strings.Lines(string(data)) {
			if line[0] == '#' {
				continue
			}
			right, request, _ := strings.Cut(strings.TrimSpace(line), "\t")
			var names []string
			for _, i := range index.Search(request, 5) {
				names = append(names, docs[i].Name)
			}
			all++
			switch slices.IndexFunc(names, func(name string) bool { return slices.Contains(strings.Split(right, ","), name) }) {
			case -1:
				t.Logf("%q found %v, not %s", request, names, right)
			case 0:
				first++
				fallthrough
			default:
				five++
			}
		}
		t.Logf("%s: of %d, first for %d and in the first five for %d", file, all, first, five)
		if all == 0 || five*100 < all*90 {
			t.Errorf("%s: below 90%%", file)
		}
	}
}

func TestExactNameComesFirst(t *testing.T) {
	docs := catalog(t)
	index := New(docs)
	for i, d := range docs {
		for _, query := range []string{d.Name, "list issues with `" + strings.ToUpper(d.Name) + "`."} {
			if got := index.Search(query, 1); !slices.Equal(got, []int{i}) {
				t.Errorf("%q found %v, want %d", query, got, i)
			}
		}
	}
}

func TestSearch(t *testing.T) {
	index := New([]Doc{
		{Name: "a_getWeather", Description: "Forecast for a city."},
		{Name: "b_getWeather", Description: "Forecast for a city."},
		{Name: "files_delete_file", Description: "删除文件", Schema: []byte(`not JSON`)},
		{Name: "ship", Schema: []byte(`{"properties": {"to": {"items": {"properties": {"postcode": {"enum": [1, "express"]}}}}}}`)},
		{Name: "files_delete_file_later", Description: "Delete a file. The file is deleted later."},
	})
	for _, c := range []struct {
		query string
		n     int
		want  []int
	}{
		{"weather", 5, []int{0, 1}},
		{"cities", 1, []int{0}},
		{"weather", -1, nil},
		{"", 5, nil},
		{"zebra", 5, nil},
		{"请删除这个", 5, []int{2}},
		{"postcodes", 5, []int{3}},
		{"express", 5, []int{3}},
		{"erase later", 5, []int{4, 2}},
		{"delete_file later", 5, []int{2, 4}},
	} {
		if got := index.Search(c.query, c.n); !slices.Equal(got, c.want) {
			t.Errorf("Search(%q, %d) = %v, want %v", c.query, c.n, got, c.want)
		}
	}
	if got := New(nil).Search("anything", 5); len(got) > 0 {
		t.Errorf("an empty index found %v", got)
	}
}

func BenchmarkNew(b *testing.B) {
	docs := catalog(b)
	for b.Loop() {
		New(docs)
	}
}

func BenchmarkSearch(b *testing.B) {
	index := New(catalog(b))
	for b.Loop() {
		index.Search("ask Dana to review my pull request", 5)
	}
}
