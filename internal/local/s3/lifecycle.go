package s3

import (
	"cmp"
	"encoding/xml"
	"errors"
	"net/http"

	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/internal/local/iam"
)

var errNoLifecycle = errors.New("the bucket has no lifecycle rules")

// lifecycleRule is read from a template by its fields' names, and written for S3's API by their tags.
type lifecycleRule struct {
	Status           string
	Prefix           string                          `xml:"Filter>And>Prefix"`
	TagFilters       []struct{ Key, Value string }   `xml:"Filter>And>Tag"`
	ExpirationInDays *int                            `xml:"Expiration>Days"`
	Transitions      []struct{ StorageClass string } `xml:"Transition"`
}

// serveLifecycle answers with the template's rules, although none of them ever acts on a folder.
func (s *Store) serveLifecycle(w http.ResponseWriter, role, bucket string) error {
	call := iam.Call{Role: role, Action: "s3:GetLifecycleConfiguration", Resource: arnPrefix + bucket}
	if err := refusal(s.Policies.Check(call)); err != nil {
		return err
	}
	resource := s.App.Find("AWS::S3::Bucket", bucket)
	if resource == nil {
		return errNoLifecycle
	}
	type lifecycleConfiguration struct {
		Rules []lifecycleRule `xml:"Rule"`
	}
	p, err := assembly.Decode[struct{ LifecycleConfiguration lifecycleConfiguration }](resource)
	if err != nil || len(p.LifecycleConfiguration.Rules) == 0 {
		return cmp.Or(err, errNoLifecycle)
	}
	root := xml.StartElement{Name: xml.Name{Local: "LifecycleConfiguration"}}
	return xml.NewEncoder(w).EncodeElement(p.LifecycleConfiguration, root)
}
