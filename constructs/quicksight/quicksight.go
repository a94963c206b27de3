// Package quicksight is a QuickSight data source and data sets over Athena or PostgreSQL.
package quicksight

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	qs "github.com/aws/aws-cdk-go/awscdk/v2/awsquicksight"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/athena"
	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/constructs/internal/check"
	"github.com/tailrace-dev/tailrace/constructs/internal/first"
	"github.com/tailrace-dev/tailrace/constructs/internal/grant"
	"github.com/tailrace-dev/tailrace/constructs/lake"
	"github.com/tailrace-dev/tailrace/constructs/postgres"
	"github.com/tailrace-dev/tailrace/internal/spec"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
)

// Props configures a [QuickSight].
type Props struct {
	// PrincipalArn is the QuickSight user or group that owns the data source and the data sets. Required.
	PrincipalArn string
	// Athena and Postgres are the engines to choose from. A pipeline gives its own for one that is nil.
	Athena   *athena.Athena
	Postgres *postgres.Postgres
	// Over picks one. Default: Postgres if it is given, else Athena.
	Over config.Engine
}

// QuickSight is data sets that query their engine directly.
type QuickSight struct {
	constructs.Construct
	DataSource qs.CfnDataSource
	// DataSet reads the view current, or changes where Athena has no other.
	DataSet qs.CfnDataSet
	// TableDataSets has one for each of Athena's tables, by the table's name. It is empty over PostgreSQL.
	TableDataSets map[string]qs.CfnDataSet
	// Role is what QuickSight queries Athena with, or makes its network interfaces with.
	Role awsiam.Role
	// VpcConnection and SecurityGroup are nil over Athena.
	VpcConnection qs.CfnVPCConnection
	SecurityGroup awsec2.SecurityGroup

	name *string
}

// New defines the data source and the data sets.
func New(scope constructs.Construct, id string, props *Props) *QuickSight {
	p := check.Props(props)
	q := &QuickSight{TableDataSets: map[string]qs.CfnDataSet{}}
	constructs.NewConstruct_Override(q, scope, &id)
	if p.PrincipalArn == "" {
		check.Failf(q, "PrincipalArn", "is required; aws quicksight list-users prints it")
	}
	if !check.Report(q, spec.CheckEngine(p.Over, p.Athena != nil, p.Postgres != nil)) {
		return q
	}
	q.name = awscdk.Names_UniqueResourceName(q, &awscdk.UniqueResourceNameOptions{
		MaxLength: jsii.Number(100), Separator: jsii.String("-"),
	})
	q.Role = awsiam.NewRole(q, jsii.String("Role"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(jsii.String("quicksight.amazonaws.com"), nil),
	})
	switch {
	case p.Postgres == nil || p.Over == config.OnAthena:
		q.addData(p.PrincipalArn, q.overAthena(p.Athena))
		q.addTableDataSets(p.PrincipalArn, p.Athena)
	case reachable(p.Postgres.Database):
		q.addData(p.PrincipalArn, q.overPostgres(p.Postgres))
	}
	return q
}

// engine is what differs between Athena and PostgreSQL.
type engine struct {
	source  *qs.CfnDataSourceProps
	current *qs.CfnDataSet_CustomSqlProperty
	// view makes what the data sets read.
	view constructs.IConstruct
}

func (q *QuickSight) addData(owner string, over engine) {
	source := over.source
	source.AwsAccountId = awscdk.Stack_Of(q).Account()
	// A change of type replaces the data source, and the new one cannot have the old one's id.
	source.DataSourceId = first.Or(q, "Engine", *source.Type, q.name, jsii.String(*q.name+"-"+*source.Type))
	source.Name = q.name
	source.SslProperties = &qs.CfnDataSource_SslPropertiesProperty{DisableSsl: false}
	source.Permissions = []any{&qs.CfnDataSource_ResourcePermissionProperty{Principal: &owner, Actions: actions(
		"DescribeDataSource", "DescribeDataSourcePermissions", "PassDataSource",
		"UpdateDataSource", "DeleteDataSource", "UpdateDataSourcePermissions")}}
	// QuickSight connects, and reads the view, as it creates these.
	q.DataSource = qs.NewCfnDataSource(q, jsii.String("DataSource"), source)
	q.DataSource.Node().AddDependency(q.Role, over.view)

	q.DataSet = q.newDataSet("DataSet", *q.name, owner, over.current)
}

func (q *QuickSight) addTableDataSets(owner string, a *athena.Athena) {
	for _, t := range a.Chain.Layout(a.View, nil).Tables() {
		// QuickSight takes 128 characters, and it is the end of the construct's name that is unique.
		name := t.Name + "-" + (*q.name)[max(0, len(*q.name)-60):]
		query := customSQL(sql.TableDataSet(a.DatabaseName, t))
		q.TableDataSets[t.Name] = q.newDataSet("DataSet-"+t.Name, name, owner, query)
	}
}

func (q *QuickSight) newDataSet(id, name, owner string, query *qs.CfnDataSet_CustomSqlProperty) qs.CfnDataSet {
	query.DataSourceArn = q.DataSource.AttrArn()
	return qs.NewCfnDataSet(q, &id, &qs.CfnDataSetProps{
		AwsAccountId: awscdk.Stack_Of(q).Account(), DataSetId: &name, Name: &name,
		ImportMode:       jsii.String("DIRECT_QUERY"),
		PhysicalTableMap: map[string]any{"lines": &qs.CfnDataSet_PhysicalTableProperty{CustomSql: query}},
		Permissions: []any{&qs.CfnDataSet_ResourcePermissionProperty{Principal: &owner, Actions: actions(
			"DescribeDataSet", "DescribeDataSetPermissions", "PassDataSet", "DescribeIngestion", "ListIngestions",
			"UpdateDataSet", "DeleteDataSet", "CreateIngestion", "CancelIngestion", "UpdateDataSetPermissions")}},
	})
}

func actions(names ...string) *[]*string {
	var list []*string
	for _, name := range names {
		list = append(list, jsii.String("quicksight:"+name))
	}
	return &list
}

func (q *QuickSight) overAthena(a *athena.Athena) engine {
	a.GrantQuery(q.Role)
	// AWS's own role for QuickSight has these too. They take no resource, and give only names.
	grant.On(q.Role, jsii.String("*"), "athena:ListDataCatalogs", "athena:ListEngineVersions", "athena:ListWorkGroups")
	parameters := &qs.CfnDataSource_AthenaParametersProperty{WorkGroup: a.WorkGroup.Ref(), RoleArn: q.Role.RoleArn()}
	return engine{
		source: &qs.CfnDataSourceProps{
			Type:                 jsii.String("ATHENA"),
			DataSourceParameters: &qs.CfnDataSource_DataSourceParametersProperty{AthenaParameters: parameters},
		},
		current: overView(config.OnAthena, a.DatabaseName, a.Chain, a.View),
		view:    a,
	}
}

func overView(on config.Engine, schema string, chain config.Chain, view lake.View) *qs.CfnDataSet_CustomSqlProperty {
	return customSQL(sql.DataSet(on, schema, sql.ShapeOf(chain), view.Columns))
}

func customSQL(query string, fields []sql.ViewColumn) *qs.CfnDataSet_CustomSqlProperty {
	var columns []any
	for _, field := range fields {
		columns = append(columns, &qs.CfnDataSet_InputColumnProperty{Name: &field.Name, Type: &field.Type})
	}
	return &qs.CfnDataSet_CustomSqlProperty{Name: jsii.String("tailrace"), SqlQuery: &query, Columns: columns}
}

// DataSetArn is what an analysis or a dashboard refers to.
func (q *QuickSight) DataSetArn() *string { return q.DataSet.AttrArn() }
