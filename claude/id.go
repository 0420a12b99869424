package claude

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	idSuffix     = regexp.MustCompile(`(-0)?([-@]\d{8}|@default)?(-v\d+(:\d+)?)?(-latest)?$`)
	dottedNumber = regexp.MustCompile(`(\d)\.(\d)`)
	versionFirst = regexp.MustCompile(`^claude-(\d+(?:-\d+)?)-([a-z]+)`)
	idVersion    = regexp.MustCompile(`^claude-[a-z]+-(\d+)(?:-(\d\d?)\b)?`)
	// bedrockArea matches the area in the id or ARN of an inference profile.
	bedrockArea = regexp.MustCompile(`(?:^|/)([a-z-]+)\.anthropic\.claude-`)
)

// plainID returns an id as the Claude API spells it, without any date:
// us.anthropic.claude-opus-4-5-20251101-v1:0, anthropic/claude-opus-4.5 and
// claude-4.5-opus become claude-opus-4-5. Any other suffix stays, since it may change the price.
func plainID(id string) string {
	i := strings.LastIndex(id, "claude-")
	if i < 0 {
		return id
	}
	id = dottedNumber.ReplaceAllString(id[i:], "$1-$2")
	return idSuffix.ReplaceAllString(versionFirst.ReplaceAllString(id, "claude-$2-$1"), "")
}

// version returns 405 for claude-opus-4-5, or 0 if the id shows none.
func version(id string) int {
	found := idVersion.FindStringSubmatch(plainID(id))
	if found == nil {
		return 0
	}
	major, _ := strconv.Atoi(found[1])
	minor, _ := strconv.Atoi(found[2]) // zero if there is none
	return 100*major + minor
}

// On returns m at the prices of a platform, which may be nil. The clouds charge
// more for keeping requests in one area, which on Bedrock the id says.
func (m Model) On(p *Platform) Model {
	factor := 1.0
	switch area := bedrockArea.FindStringSubmatch(m.ID); {
	case strings.Contains(m.ID, "us-gov"):
		factor = 1.2
	case area != nil && area[1] != "global", p != nil && p.Regional:
		factor = 1.1
	}
	m.Price, m.LongPrice = m.Price.times(factor), m.LongPrice.times(factor)
	return m
}

func (p *Price) times(f float64) *Price {
	if p == nil || f == 1 {
		return p
	}
	return &Price{p.Input * f, p.Output * f, p.Write5m * f, p.Write1h * f, p.CacheRead * f}
}
