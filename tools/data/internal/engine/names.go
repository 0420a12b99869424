package engine

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// keywords cannot be names without quotes, in DuckDB or in SQLite.
	keywords = strings.Fields(`add all alter analyse analyze and anti any array as asc asof asymmetric at authorization autoincrement
		between binary both by case cast check collate collation column commit concurrently constraint create cross current_date
		current_time current_timestamp default deferrable delete desc describe distinct do drop else end escape except exists false
		fetch for foreign freeze from full glob grant group having ilike in index initially inner insert intersect interval into is isnull
		join lambda lateral leading left like limit natural not nothing notnull null offset on only or order outer overlaps pivot
		pivot_longer pivot_wider placing positional primary qualify raise references returning right select semi set show similar some
		summarize symmetric table tablesample then to trailing transaction true union unique unpack unpivot update using values variadic
		verbose when where window with`)
	// mysqlKeywords are the further ones of MySQL and MariaDB, less those that nobody would take as a name.
	mysqlKeywords = strings.Fields(`accessible before bigint blob call cascade change char character condition continue convert cube
		current_role current_user cursor database databases day_hour day_minute dec decimal declare delayed dense_rank div double dual each
		empty enclosed escaped exit explain first_value float force fulltext function generated get grouping groups high_priority
		hour_minute if ignore infile inout int integer key keys kill lag last_value lead leave linear lines load localtime localtimestamp
		lock long loop low_priority manual match maxvalue mod ntile numeric of optimize option out outfile over parallel partition
		percent_rank portion precision procedure purge range rank read reads real recursive regexp release rename repeat replace require
		restrict return revoke row row_number rows schema schemas sensitive separator signal smallint spatial specific sql sqlstate ssl
		starting stored system terminated trigger undo unlock unsigned usage use utc_date utc_time utc_timestamp varchar varying virtual
		while write xor year_month`)
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Ref returns a name as DuckDB and SQLite need it spelled.
func Ref(name string) string {
	if !plainName.MatchString(name) || slices.Contains(keywords, strings.ToLower(name)) {
		return quoted(name)
	}
	return name
}

func mysqlRef(name string) string {
	if Ref(name) != name || slices.Contains(mysqlKeywords, strings.ToLower(name)) {
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return name
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
