package feed

import (
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/tailrace-dev/tailrace/constructs/internal/check"
	"github.com/tailrace-dev/tailrace/constructs/internal/storage"
	"github.com/tailrace-dev/tailrace/constructs/lake"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/spec/rule"
)

// Source returns the lake and the chain that a copy is made from, with their defaults. It fails synth if the
// copy could be wrong.
func Source(scope constructs.Construct, l *lake.Lake, chain spec.Chain, view lake.View) (*lake.Lake, spec.Chain) {
	if l == nil {
		l = lake.New(scope, "Lake", nil)
	}
	if chain.Source == "" && chain.ViewType == "" {
		chain.ViewType = spec.NewAndOldImages
	}
	check.Report(scope, Problems(chain, view))
	// Later, because a lifecycle rule can be added to the bucket at any time.
	check.Later(scope, func() (p spec.Problems) {
		if chain.Keyed() && storage.LakeOf(l).Expires() {
			p.Addf("Lake", "a lifecycle rule expires or archives the lake, and %v", rule.ErrExpiry)
		}
		return p
	})
	return l, chain
}

// Problems returns each reason why the view of a chain's lines would be wrong.
func Problems(chain spec.Chain, view lake.View) spec.Problems {
	p := append(chain.CheckSQL(), chain.CheckView(view)...)
	for _, column := range view.Columns {
		if column.Table != "" && !chain.Keyed() {
			p.Addf("columns", "%q is for the table %q, but these lines come from no table; leave its Table out",
				column.Name, column.Table)
		}
	}
	return p
}
