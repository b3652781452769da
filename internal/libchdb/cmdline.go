package libchdb

// Cmdline runs clickhouse-local inside this process and returns when it ends. args excludes the
// program name.
func Cmdline(args []string) (*Result, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	return newResult(lib.cmdline(commandLine(args)))
}
