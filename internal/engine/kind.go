//go:build linux

// Package engine brings a host to a desired state in one transaction, and back.
//
// Kinds expand items into wants: values for the fields of concrete resources. A glob wants many
// resources, and a sysctl wants a line in a boot file too. Drivers read and set resources. Everything
// else is done here, for all kinds alike: precedence, originals, order, the journal and reading back.
package engine

import (
	"context"
	"errors"
	"maps"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/store"
)

// Fields are the values of one resource, by name.
type Fields = store.Fields

// Fields and values that mean the same for every driver.
const (
	// Type is Absent for a resource that Keelson may create and that does not exist.
	Type   = "type"
	Absent = "Absent"
	// Content is shown as a diff, and never where it is secret.
	Content = "content"
)

// Kind is a kind of item, on a host.
type Kind interface {
	config.Kind
	// Expand says what the items want of this host as it is now. It changes nothing.
	Expand(ctx context.Context, env *Env, items []*config.Item)
	// Events are those after which the items may want something else, or have drifted.
	Events() Event
}

// Event is a set of things that happen on a host. Paths are always watched.
type Event int

// The events.
const (
	EventPoll Event = 1 << iota
	EventLinks
	EventMounts
)

// Driver is a Kind that has resources of its own, whose ids start with its name.
type Driver interface {
	Kind
	Layout() Layout
	// Inspect fills in each change's results. It changes nothing on the host.
	Inspect(ctx context.Context, changes []*Change)
	// Apply gives each resource the values in To, durably where they outlast a boot. It is also
	// given changes with no difference: the rest of a Group, and all of an undo.
	Apply(ctx context.Context, changes []*Change) error
}

// Layout says how a driver's resources sit in the file tree.
type Layout int

// The layouts.
const (
	// Flat keys are not paths.
	Flat Layout = iota
	// InTree keys are resolved paths.
	InTree
	// Covering keys are resolved paths, and the resource hides what was at and below them.
	Covering
)

// Describer is a Driver whose values are not fit to be shown as they are.
type Describer interface {
	// Describe returns a value for people. A field is left out where both its values come to the same,
	// unless that is config.Redacted.
	Describe(field, value string) string
}

// Mover is a Driver whose resources can change their keys, as a link does when it is renamed.
type Mover interface {
	// Moved returns the key that a resource has now.
	Moved(key string, memo Fields, links *host.Links) string
}

// Recurring is a Kind with work of its own between transactions.
type Recurring interface {
	// Recur starts what is due, and does not wait for it. A watch calls it at each poll, unless the host is paused or on trial.
	Recur(ctx context.Context, stateDir string, items []*config.Item) error
}

// Want is what one item asks of one resource. Wants for the same resource are merged field by field.
type Want struct {
	Driver, Key string
	// Set holds the values to enforce.
	Set Fields
	// Keep names fields to save and restore as well, because setting the others may change them.
	Keep []string
	// Pin holds the Keep fields at their present values while the rest of their Group changes.
	Pin bool
	// Uses is a path that must be there first.
	Uses string
	// Restarts names the units, by name or glob, that read the resource. When it is changed or restored, those that
	// are running are restarted.
	Restarts []string
	// Memo holds values that are put into the Change's Memo before Inspect: what Expand found out and an undo will need.
	Memo Fields

	Item *config.Item
	// Specificity decides between items of equal rank.
	Specificity int
	// Purpose is set where the resource only serves the item, as a boot file does.
	Purpose string
	// Optional makes a missing resource something to wait for and not an error.
	Optional bool
	Secret   bool
}

// Op says why a resource is being changed.
type Op int

// The ops.
const (
	OpSet Op = iota
	OpRestore
	OpUndo
)

// Cover says what a change to a Covering resource does to the paths below it.
type Cover int

// The covers.
const (
	CoverStays Cover = iota // in place, before and after
	CoverComes              // not in place, but will be
	CoverGoes               // in place, and will be taken away or replaced
	CoverDown               // not in place, before or after
)

// Change is one resource on its way to other values.
type Change struct {
	Key string
	Op  Op
	// Want is nil unless Op is OpSet. Its Set lacks the fields of To that are being restored.
	Want *Want
	// To holds the values to reach. Inspect may respell or complete them, through Put.
	To Fields
	// Keep names fields that Inspect must read beside those of To: always if Unsaved, and otherwise
	// where something differs.
	Keep    []string
	Unsaved bool
	// Record is what is remembered of the resource, or nil.
	Record *store.Record
	// Memo is the driver's own. What it holds after Inspect is journalled, and after Apply, stored.
	Memo Fields
	// Appeared says that the resource is new on the host, and not newly declared.
	Appeared bool
	// Excused says of an undo that the transaction was only interrupted, and may well come again.
	Excused bool
	// Unattended is as in a Request.
	Unattended bool
	// StateDir is Keelson's own folder.
	StateDir string

	// From holds the present values.
	From Fields
	// Original, if it is set, is saved in place of From, for a resource that did not come by those itself.
	Original Fields
	// Missing says, for people, that the resource is not on this host, and Err that it cannot be set.
	Missing, Err error
	// Group names resources that change each other. If one differs, all are journalled and applied.
	Group string
	Cover Cover
	// OneWay says why undoing the change would not bring everything back.
	OneWay string
	// Released says why the resource is left as it is.
	Released string
	// Again is for an undo that is Released for want of something that the rest of the rollback may bring back.
	// Its batch is undone once more at the end.
	Again bool
	// Notes are shown with the change, and Hint with a failure to make it hold.
	Notes []string
	Hint  string
	// Actions follow the change, beside the item's onChange.
	Actions v1.OnChange
	// Aftermath says that the change only follows up one that is made. If its actions are past the request's limit, it
	// awaits admission as a repair does, and the transaction goes ahead.
	Aftermath bool
	// Starts names a unit that the change starts. That takes the place of a restart, and is checked as one is.
	Starts string
	// Refresh is a command that makes the host notice the change. Each runs once, before the next Stage.
	Refresh []string
	Stage   Stage
	// Creates says that the change may bring what later stages find Missing, or fail on with host.ErrLacking.
	// Those are then looked at again, and do not fail the plan.
	Creates bool

	ownsTo bool
}

// Put sets one value of To, which may be shared.
func (c *Change) Put(field, value string) {
	if old, ok := c.To[field]; ok && old == value {
		return
	}
	if !c.ownsTo {
		shared := c.To
		c.To, c.ownsTo = make(Fields, len(shared)+1), true
		maps.Copy(c.To, shared)
	}
	c.To[field] = value
}

// Release leaves the resource as it is, and says why.
func (c *Change) Release(why string) { c.To, c.ownsTo, c.Released = nil, false, why }

// Differs reports whether any value is to change.
func (c *Change) Differs() bool {
	for field, value := range c.To {
		if c.From[field] != value {
			return true
		}
	}
	return false
}

// Changes reports whether one field is to change.
func (c *Change) Changes(field string) bool {
	value, ok := c.To[field]
	return ok && c.From[field] != value
}

// Wanted reports whether a field's value is declared, as opposed to being put back.
func (c *Change) Wanted(field string) bool {
	if c.Want == nil {
		return false
	}
	_, ok := c.Want.Set[field]
	return ok
}

// Failed ties an error of Apply to the change that caused it.
func (c *Change) Failed(err error) error {
	if err == nil {
		return nil
	}
	return &changeError{c, err}
}

// Cause returns the change that an error is tied to, or nil.
func Cause(err error) *Change {
	if failure, ok := errors.AsType[*changeError](err); ok {
		return failure.change
	}
	return nil
}

type changeError struct {
	change *Change
	error
}

func (e *changeError) Unwrap() error { return e.error }
