package demo

import (
	"bytes"

	"github.com/reckon/reckon/internal/outdir"
	"github.com/reckon/reckon/internal/shop"
	"github.com/reckon/reckon/tools/data"
)

// WriteData saves the generated files in dir, and returns them as sources.
func WriteData(dir string) (sources []data.Source, err error) {
	sales, stock := shop.Generate()
	for i, name := range []string{"sales", "stock"} {
		path, err := outdir.Save(dir, name+".csv", bytes.NewReader([][]byte{sales, stock}[i]))
		if err != nil {
			return nil, err
		}
		source, err := data.ParseSource(name + "=" + path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}
