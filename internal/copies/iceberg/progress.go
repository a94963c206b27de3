package iceberg

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/copies/iceberg/format"
)

// mergeProgress is how much of its changelog a live table or a child table holds.
type mergeProgress struct {
	// through is the sequence number of the last commit of which it has every row.
	through int64
	// beyond has the digests of any later files that it has too, so that one large commit can be merged in steps.
	beyond map[string]bool
}

func digestOf(f *format.File) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(f.Path()))) }

func mergeProgressOf(follower *format.Table) mergeProgress {
	p := mergeProgress{beyond: map[string]bool{}}
	p.through, _ = strconv.ParseInt(follower.Property(mergedProperty), 10, 64)
	for digest := range strings.FieldsSeq(follower.Property(mergedFilesProperty)) {
		p.beyond[digest] = true
	}
	return p
}

// pending returns the changelog's files that the follower lacks, oldest first.
func (p mergeProgress) pending(changelog *format.Table) []*format.File {
	isMerged := func(f *format.File) bool { return p.beyond[digestOf(f)] }
	return slices.DeleteFunc(changelog.FilesAfter(p.through), isMerged)
}

// record has a change to the follower say that it leaves only those files pending, which come oldest first.
func (p mergeProgress) record(change *format.Change, changelog *format.Table, left []*format.File) {
	through := changelog.Sequence()
	if len(left) > 0 {
		through = left[0].Sequence - 1
	}
	through = max(through, p.through)
	var beyond []string
	for _, f := range changelog.FilesAfter(through) {
		if !slices.Contains(left, f) {
			beyond = append(beyond, digestOf(f))
		}
	}
	change.Set(mergedProperty, strconv.FormatInt(through, 10))
	change.Set(mergedFilesProperty, strings.Join(beyond, " "))
}
