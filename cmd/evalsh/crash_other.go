//go:build !unix

package main

import "errors"

func disableCoreDumps() error { return errors.ErrUnsupported }

func startCrashMonitor() (stop func(), err error) { return nil, errors.ErrUnsupported }
