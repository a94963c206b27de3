package pipeline

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/project/configfile"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// LoadProps reads a config file. Another is read instead only if the command line chose one, with
// cdk -c config=FILE or tailrace run --config FILE. It refuses a file that is for another stack.
func LoadProps(scope constructs.Construct, file string) (*Props, error) {
	file, err := chooseFile(scope, file)
	if err != nil {
		return nil, err
	}
	c, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	if err := checkStack(awscdk.Stack_Of(scope), file, c); err != nil {
		return nil, err
	}
	id := "Existing"
	for n := 2; scope.Node().TryFindChild(&id) != nil; n++ {
		id = fmt.Sprint("Existing", n)
	}
	return PropsFrom(scope, id, c), nil
}

func chooseFile(scope constructs.Construct, named string) (string, error) {
	context, err := configfile.StoredContext(".")
	if err != nil {
		return "", err
	}
	stored := configfile.Stored(context)
	chosen, byTailrace := scope.Node().TryGetContext(jsii.String(wiring.ContextChosenConfig)).(string)
	if !byTailrace {
		// The CDK CLI merges -c into the stored context, so a choice shows only as a difference.
		if given, _ := scope.Node().TryGetContext(jsii.String(wiring.ContextConfig)).(string); given != stored {
			chosen = given
		}
	}
	if chosen != "" {
		return chosen, nil
	}
	if stored != "" && !configfile.Same(named, stored) {
		awscdk.Annotations_Of(scope).AddWarningV2(jsii.String("tailrace:storedConfig"), jsii.Sprintf(
			"%s is read, as the code says. Remove the context key %q from cdk.json: "+
				"while it is there, -c cannot choose %s.",
			named, wiring.ContextConfig, stored), nil)
	}
	return named, configfile.Check(named, stored)
}

// Main is a CDK app's main function. It defines the app and synthesizes it. Where app.Synth would
// panic, it prints each mistake plainly, a compile error as the compiler wrote it, and exits with status 1.
func Main(define func(app awscdk.App) error) {
	// jsii prints a banner for a Node.js past its end of life, which works as well as any here.
	_ = os.Setenv("JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION", "true")
	err := synth(define)
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func synth(define func(app awscdk.App) error) (err error) {
	app := awscdk.NewApp(nil)
	if err := define(app); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			message, _, _ := strings.Cut(fmt.Sprint(cause), "\n    at ")
			err = errors.New(strings.TrimPrefix(message, "ValidationFailedWithErrors: "))
		}
	}()
	app.Synth(nil)
	return nil
}
