package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tailrace-dev/tailrace/internal/jq"
)

// Athena is the lake as SQL.
type Athena struct {
	// Database names the new Glue database. Default: a name made from the stack's and the pipeline's.
	Database string `yaml:"database"`
	// ScanLimitGB cancels a query that reads more. Default: 100.
	ScanLimitGB int `yaml:"scanLimitGB"`
}

// DefaultSchema holds the table and the view where no schema is given.
const DefaultSchema = "public"

// Postgres is your RDS or Aurora database.
type Postgres struct {
	// SecretARN is the full ARN of a secret with host, port, username, password and dbname, as RDS writes it.
	SecretARN string `yaml:"secretArn" jsonschema:"required"`
	// KMSKeyARN is the secret's customer key, if it has one.
	KMSKeyARN string `yaml:"kmsKeyArn"`
	// VPCID is the database's VPC.
	VPCID string `yaml:"vpcId" jsonschema:"required"`
	// SubnetIDs are private subnets from which the database can be reached.
	SubnetIDs []string `yaml:"subnetIds" jsonschema:"required"`
	// SecurityGroupID is the database's security group, which is opened to the load function.
	SecurityGroupID string `yaml:"securityGroupId" jsonschema:"required"`
	// RouteTableIDs are the subnets' route tables. Give them if the subnets have no NAT gateway and
	// no endpoints of their own: endpoints for S3 and Secrets Manager are then made.
	RouteTableIDs []string `yaml:"routeTableIds"`
	// Host is the database's address. Default: the secret's host, which a secret managed by RDS lacks.
	Host string `yaml:"host"`
	// Port defaults to 5432.
	Port int `yaml:"port"`
	// Database defaults to the secret's dbname, or else postgres.
	Database string `yaml:"database"`
	// Schema holds the table and the view. Give each pipeline its own. Default: public.
	Schema string `yaml:"schema"`
}

// QuickSight is a data source and a data set.
type QuickSight struct {
	// PrincipalARN is the QuickSight user or group that owns them.
	PrincipalARN string `yaml:"principalArn" jsonschema:"required"`
	// Over picks the engine. Default: postgres if it is configured, else athena.
	Over Engine `yaml:"over"`
}

// Column is a typed column in the views. A value that does not fit gives null, and the column's
// name is then listed in the row's misfits.
type Column struct {
	// Name is lower-case letters, digits and underscores.
	Name string `yaml:"name" json:"name" jsonschema:"required"`
	// Path is the value's place in the line, such as item.total.
	Path Path `yaml:"path" json:"path" jsonschema:"required"`
	// Type is string, integer, decimal(P,S), boolean or timestamp.
	Type ColumnType `yaml:"type" json:"type" jsonschema:"required"`
}

// ColumnType is one of the constants below, or made by [Decimal].
type ColumnType string

// The column types.
const (
	String    ColumnType = "string"
	Integer   ColumnType = "integer"
	Boolean   ColumnType = "boolean"
	Timestamp ColumnType = "timestamp"
)

// Decimal is a number of up to 38 digits, scale of them after the point.
func Decimal(precision, scale int) ColumnType {
	return ColumnType(fmt.Sprintf("decimal(%d,%d)", precision, scale))
}

var decimalType = regexp.MustCompile(`^decimal\((\d{1,2}), ?(\d{1,2})\)$`)

// Decimal returns the digits of a decimal type.
func (t ColumnType) Decimal() (precision, scale int, ok bool) {
	match := decimalType.FindStringSubmatch(string(t))
	if match == nil {
		return 0, 0, false
	}
	precision, _ = strconv.Atoi(match[1])
	scale, _ = strconv.Atoi(match[2])
	return precision, scale, precision >= 1 && precision <= 38 && scale <= precision
}

var (
	sqlName      = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)
	builtColumns = []string{"line", "op", "key", "item", "table_name", "item_key", "changed_at", "seq", "id", "day", "misfits", "nul_count"}
)

// CheckColumns returns every mistake in a list of columns.
func CheckColumns(columns []Column) (p Problems) {
	taken := slices.Clone(builtColumns)
	for i, column := range columns {
		at := fmt.Sprintf("columns[%d]", i)
		if !sqlName.MatchString(column.Name) {
			p.Addf(at+".name", "%q is not a name in both engines; use up to 63 of a-z, 0-9 and _", column.Name)
		} else if slices.Contains(taken, column.Name) {
			p.Addf(at+".name", "the views already have a column %q; choose another name", column.Name)
		}
		taken = append(taken, column.Name)
		p.checkPath(at+".path", column.Path)
		if _, _, ok := column.Type.Decimal(); !ok && !slices.Contains([]ColumnType{String, Integer, Boolean, Timestamp}, column.Type) {
			p.Addf(at+".type", `%q is not a type; use string, integer, boolean, timestamp or "decimal(P,S)" with P up to 38`, column.Type)
		}
	}
	return p
}

// CheckSQL returns each reason why a view of this chain's lake would be wrong.
func (c Chain) CheckSQL() (p Problems) {
	if c.Splunk != nil {
		p.Addf("destination.splunk", "athena and postgres read the lake, and with Splunk there is none; use destination.s3")
	}
	if !c.Keyed() {
		return p
	}
	switch {
	case c.FromTable() && c.ViewType == "":
		p.Addf("source.dynamodb.viewType", "the view current needs new images, and this stream's view type is not known; state it")
	case slices.Contains(c.missingImages(), "item"):
		p.Addf("source.dynamodb.viewType", "a %s stream has no new images to build the view current from; use NEW_AND_OLD_IMAGES", c.ViewType)
	}
	for i, step := range c.Steps {
		if expression, err := jq.Compile(step.Where); err == nil {
			fields, all := expression.Reads()
			if all || slices.ContainsFunc(fields, func(field string) bool { return field != "key" && field != "table" }) {
				p.Addf(fmt.Sprintf("steps[%d].where", i),
					"skipping some of an item's changes would leave an old state in the view current; read only .key and .table, and filter the rest in SQL")
			}
		}
	}
	return append(p, c.EnvelopeEdits()...)
}

// envelope is the fields by which lines are told apart and put in order.
var envelope = []string{"op", "table", "key", "time", "seq", "id", "expired"}

// EnvelopeEdits returns the steps that may change how lines are told apart or ordered.
func (c Chain) EnvelopeEdits() (p Problems) {
	const remedy = "which the view current is built from; use add, set and drop inside item"
	if c.GoTransform != "" {
		p.Addf("goTransform", "may change the line's key, time and order, %s", remedy)
	}
	for i, step := range c.Steps {
		at := fmt.Sprintf("steps[%d]", i)
		if step.JQ != "" {
			p.Addf(at+".jq", "may reshape the line, %s", remedy)
		}
		paths := slices.Clone(step.Drop)
		for _, constant := range step.Add {
			paths = append(paths, constant.Path)
		}
		for _, assignment := range step.Set {
			paths = append(paths, assignment.Path)
		}
		for _, path := range paths {
			if names := path.Names(); slices.Contains(envelope, names[0]) || len(names) == 1 && names[0] == "item" {
				p.Addf(at, "edits %s, %s", strings.Join(names, "."), remedy)
			}
		}
	}
	return p
}

// CheckDatabaseName returns the mistake, if any, in the name of a Glue database.
func CheckDatabaseName(name string) (p Problems) {
	if name != "" && p.literal("athena.database", name) && !sqlName.MatchString(name) {
		p.Addf("athena.database", "%q is not a name that Athena takes; use a-z, 0-9 and _", name)
	}
	return p
}

// CheckSchemaName returns the mistake, if any, in the name of a PostgreSQL schema.
func CheckSchemaName(name string) (p Problems) {
	if p.literal("postgres.schema", name) && (len(name) > 63 || strings.ContainsFunc(name, unicode.IsControl)) {
		p.Addf("postgres.schema", "PostgreSQL would not keep this name; use at most 63 bytes, and no control characters")
	}
	return p
}
