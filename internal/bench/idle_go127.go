//go:build go1.27

package main

import "database/sql/driver"

func (*idleRows) ScanColumn(driver.ScanContext, int, any) error { return nil }
