package table

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The names that no config chooses.
const (
	// ItemsName is that of a source table whose own name is not known at synth.
	ItemsName = "items"
	// EventsName is that of the one table of a source without keys.
	EventsName = "events"
	// HistorySuffix follows a live table's name in that of its history.
	HistorySuffix = "_history"
	// OwnPrefix begins the names that tailrace keeps for itself, in Glue and in PostgreSQL.
	OwnPrefix = "tailrace_"
	// DayPrefix comes before a timestamp column's name in that of its partition field, which no column may share.
	DayPrefix = "_day_of_"
)

// viewNames are in the same database as the tables.
var viewNames = []string{"lines", "current", "changes", "recent_changes"}

// viewColumns are in the views of either engine, beside the columns that the config names.
var viewColumns = []string{
	"line", "op", "key", "item", "table_name", "item_key", "changed_at", "seq", "id", "day", "misfits", "nul_count",
}

// IsViewColumn reports whether the views have a column of that name already.
func IsViewColumn(name string) bool { return slices.Contains(viewColumns, name) }

// longestName leaves room for a suffix within the 63 bytes that PostgreSQL keeps.
const longestName = 52

// Name returns text in lower case, with _ for each character that is not a letter or a digit in some script.
func Name(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) {
			return unicode.ToLower(r)
		}
		return '_'
	}, norm.NFC.String(text))
}

// LongestColumnName is the bytes that PostgreSQL keeps of a name.
const LongestColumnName = 63

// columnName joins the names on the way to a value, and leaves room for a number after them.
func columnName(path []string) string {
	name := cmp.Or(Name(strings.Join(path, "_")), "_")
	if strings.HasPrefix(name, DayPrefix) {
		name = "_" + name
	}
	return strings.ToValidUTF8(name[:min(len(name), LongestColumnName-len("_200"))], "")
}

// engineColumns are the names that Iceberg and PostgreSQL keep for themselves.
var engineColumns = []string{
	"_deleted", "_pos", "_file", "_partition", "_spec_id", "_row_id", "_last_updated_sequence_number",
	"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid",
}

// IsReservedColumn reports whether no new column can have that name. [Index] is taken only in a table from unnest.
func IsReservedColumn(name string) bool {
	return IsFixed(name) && name != Index || slices.Contains(engineColumns, name) ||
		name == ValidFrom || name == ValidTo || name == IsCurrent
}

// UniqueName returns the name, or else the first of name_2, name_3 and so on that is free.
func UniqueName(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = name + "_" + strconv.Itoa(n)
	}
	return candidate
}

// Reserved reports whether no group can have that name.
func Reserved(name string) bool {
	return slices.Contains(viewNames, name) || strings.HasPrefix(name, OwnPrefix)
}

// Clash reports whether two groups with those names would have a table's name in common.
func Clash(a, b string) bool { return a == b || a == b+HistorySuffix || b == a+HistorySuffix }

// GroupNames returns the name of the group for each source table. An unknown table's is empty.
//
// The order of the sources changes no name. Where names clash, the shorter chooses first, so that orders keeps
// its name beside orders-history. Of equal names, a table that is spelled exactly so does. The others get a number.
func GroupNames(sources []string) []string {
	wanted := make([]string, len(sources))
	order := make([]int, len(sources))
	for i, source := range sources {
		wanted[i], order[i] = groupName(source), i
	}
	respelling := func(i int) string {
		if sources[i] == wanted[i] {
			return ""
		}
		return sources[i]
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(wanted[a], wanted[b]), cmp.Compare(respelling(a), respelling(b)))
	})
	names := make([]string, len(sources))
	taken := func(name string) bool {
		clashes := func(other string) bool { return other != "" && Clash(name, other) }
		return Reserved(name) || slices.ContainsFunc(names, clashes)
	}
	for _, i := range order {
		if !taken(wanted[i]) {
			names[i] = wanted[i]
		}
	}
	for _, i := range order {
		if names[i] == "" {
			names[i] = UniqueName(wanted[i], taken)
		}
	}
	return names
}

func groupName(source string) string {
	name := Name(source)
	name = name[:min(len(name), longestName)]
	switch {
	case name == "":
		return ItemsName
	case strings.HasPrefix(name+"_", OwnPrefix):
		return "_" + name
	}
	return name
}

// dataName matches the attribute names that are values: numbers, dates, ids and addresses.
var dataName = regexp.MustCompile(`(?i)^[-\d.:/_ ]*$|\d{6}|\d{4}[-/.]\d\d|` +
	`[\da-f]{8}-[\da-f]{4}-|[\da-f]{16}|.@.+\.|.{100}`)

// mixedID matches such ids as ULIDs, which have letters and digits in turn.
var mixedID = regexp.MustCompile(`(?i)(?:\d+[a-z]+){4}`)

// isData reports whether an attribute's name is itself data, of which each item may bring more.
func isData(name string) bool {
	return dataName.MatchString(name) || len(name) >= 16 && mixedID.MatchString(name)
}
