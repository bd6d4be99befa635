//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"runtime"
)

func startNamespaces(context.Context, Config) (Sandbox, error) {
	return nil, newUnavailableError(fmt.Errorf("the operating system is %s", runtime.GOOS))
}
