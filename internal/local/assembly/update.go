package assembly

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Deployment is one stack's resources as an account has them, with those that were retained.
type Deployment struct {
	// Template is the latest, with the names that its resources have in the account.
	Template *Assembly

	// resources are the template's, in the order of their dependencies.
	resources []*Resource
	// live has every resource of the account, by its name.
	live    map[string]*Resource
	updates int
}

// Order chooses between the ways in which CloudFormation may make an update.
type Order struct {
	// PoliciesFirst changes the policies before anything else, and not as late as their dependents allow.
	PoliciesFirst bool
	// CodeFirst changes a function's code before its environment, and not after.
	CodeFirst bool
}

// Action is what a [Step] does to a resource.
type Action string

// The actions. A function that changes is updated twice.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Step is one call that CloudFormation makes.
type Step struct {
	Action Action
	// Resource is as the step leaves it, or as it was before it was deleted.
	*Resource
}

func (s Step) String() string { return string(s.Action) + " " + s.ID }

// createOnly lists the properties that a config can change, and that make CloudFormation replace their resource.
var createOnly = map[string][]string{
	"AWS::DynamoDB::Table":                 {"KeySchema"},
	"AWS::IAM::ManagedPolicy":              {"Description"},
	"AWS::KinesisFirehose::DeliveryStream": {"DeliveryStreamType", "DirectPutSourceConfiguration"},
	"AWS::Lambda::EventSourceMapping":      {"EventSourceArn", "StartingPosition"},
	aliasType:                              {"FunctionName", "Name"},
}

// Plan makes the template in dir the latest, and returns the steps that lead there. As in
// CloudFormation, nothing is deleted until all the rest is done.
func (d *Deployment) Plan(dir string, order Order) (steps []Step, err error) {
	next, err := Read(dir)
	if err != nil {
		return nil, err
	}
	if len(next.stacks) != 1 {
		return nil, fmt.Errorf("%s has %d stacks, and an update is of one", dir, len(next.stacks))
	}
	after, err := next.stacks[0].inOrder()
	if err != nil {
		return nil, err
	}
	before := d.resources
	d.Template, d.resources = next, after
	d.updates++
	for _, r := range after {
		r.resolveProperties()
		steps = append(steps, d.change(withID(before, r.ID), r, order)...)
	}
	if order.PoliciesFirst {
		slices.SortStableFunc(steps, func(a, b Step) int { return a.rank() - b.rank() })
	}
	for _, old := range slices.Backward(before) {
		if old.isDeleted(withID(after, old.ID)) {
			steps = append(steps, Step{Delete, old})
		}
	}
	return steps, nil
}

func withID(resources []*Resource, id string) *Resource {
	if i := slices.IndexFunc(resources, func(r *Resource) bool { return r.ID == id }); i >= 0 {
		return resources[i]
	}
	return nil
}

// resolveProperties lets a change of what r refers to show as a change of r. A property that does not
// resolve stays as it is written, and is refused if a stand-in reads it.
func (r *Resource) resolveProperties() {
	for name, value := range r.Properties {
		var resolved any
		if r.stack.decode(value, &resolved) == nil {
			r.Properties[name] = resolved
		}
	}
}

// change names r, and returns the steps that make it. old has its id in the template before, and may be nil.
func (d *Deployment) change(old, r *Resource, order Order) []Step {
	differs := func(name string) bool { return !reflect.DeepEqual(old.Properties[name], r.Properties[name]) }
	if old == nil || slices.ContainsFunc(createOnly[r.Type], differs) {
		r.setName(fmt.Sprint(d.updates))
		return []Step{{Create, r}}
	}
	r.Name, r.ARN = old.Name, old.ARN
	switch {
	case reflect.DeepEqual(old.Properties, r.Properties):
		return nil
	case !differs("Code") || !differs("Environment"):
		return []Step{{Update, r}}
	case order.CodeFirst:
		return []Step{{Update, r.withEnvironmentOf(old)}, {Update, r}}
	}
	return []Step{{Update, old.withEnvironmentOf(r)}, {Update, r}}
}

func (r *Resource) withEnvironmentOf(other *Resource) *Resource {
	half := *r
	half.Properties = maps.Clone(r.Properties)
	half.Properties["Environment"] = other.Properties["Environment"]
	return &half
}

// isDeleted reports whether r goes, given what has its id in the next template, if anything has.
func (r *Resource) isDeleted(next *Resource) bool {
	if next == nil {
		return !strings.HasPrefix(r.DeletionPolicy, "Retain")
	}
	return next.Name != r.Name && next.UpdateReplacePolicy != "Retain"
}

// Apply takes one step, and returns what the account then has.
func (d *Deployment) Apply(step Step) *Assembly {
	live := map[string]*Resource{}
	maps.Copy(live, d.live)
	live[step.Name] = step.Resource
	if step.Action == Delete {
		delete(live, step.Name)
	}
	d.live = live
	return &Assembly{stacks: []*stack{{Resources: live}}}
}
