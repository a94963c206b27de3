package pipeline

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/constructs/postgres"
)

func (im importer) database(c *config.Postgres, schema string) *postgres.Database {
	// CDK wants to know each subnet's zone and route table, but only the endpoints use either.
	var subnets []awsec2.ISubnet
	for i, id := range c.SubnetIDs {
		routeTable := "unknown"
		if n := len(c.RouteTableIDs); n > 0 {
			routeTable = c.RouteTableIDs[min(i, n-1)]
		}
		subnet := awsec2.Subnet_FromSubnetAttributes(im.scope, jsii.Sprintf("Subnet%d", i), &awsec2.SubnetAttributes{
			SubnetId: &id, RouteTableId: &routeTable, AvailabilityZone: jsii.Sprintf("zone%d", i),
		})
		subnets = append(subnets, subnet)
	}
	return &postgres.Database{
		Secret: im.secret("DatabaseSecret", c.SecretARN, c.KMSKeyARN),
		Vpc: awsec2.Vpc_FromVpcAttributes(im.scope, jsii.String("Vpc"), &awsec2.VpcAttributes{
			VpcId: &c.VPCID, AvailabilityZones: jsii.Strings("zone0"),
		}),
		Target: awsec2.SecurityGroup_FromSecurityGroupId(
			im.scope, jsii.String("DatabaseGroup"), &c.SecurityGroupID, nil),
		Subnets:   &awsec2.SubnetSelection{Subnets: &subnets},
		Endpoints: jsii.Bool(len(c.RouteTableIDs) > 0),
		Host:      c.Host,
		Port:      c.Port,
		Name:      c.Database,
		Schema:    schema,
		CAFile:    c.CAFile,
	}
}
