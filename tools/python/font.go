package python

import (
	"os"
	"path/filepath"
)

// findFont returns the path of a font that has Chinese, Japanese and Korean, or "".
func findFont() string {
	const noto = "NotoSansCJK-Regular.ttc"
	home, _ := os.UserHomeDir() // without one, only the system's fonts count
	for _, pattern := range []string{
		"/usr/share/fonts/opentype/noto/" + noto, // Debian and Ubuntu
		"/usr/share/fonts/*/NotoSans*CJK*-Regular.ttc",
		"/System/Library/Fonts/Supplemental/Arial Unicode.ttf", // macOS
		filepath.Join("/", home, ".local/share/fonts", noto),
	} {
		if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
			return paths[0]
		}
	}
	return ""
}
