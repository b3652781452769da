package libchdb

// cString returns a NUL-terminated copy of s.
func cString(s string) *byte {
	buf := make([]byte, len(s)+1)
	copy(buf, s)
	return &buf[0]
}

// commandLine builds the argc and argv of a C main function, program name and final NULL included.
func commandLine(args []string) (argc int32, argv []*byte) {
	argv = append(argv, cString("clickhouse"))
	for _, arg := range args {
		argv = append(argv, cString(arg))
	}
	return int32(len(argv)), append(argv, nil)
}

// call starts a statement. Lengths are explicit, so text and values may hold NUL bytes.
func (start startFunc[H]) call(conn connHandle, sql, format string, params map[string]string) H {
	var (
		names, values       []*byte
		nameLens, valueLens []uint
	)
	for name, value := range params {
		names, nameLens = append(names, cString(name)), append(nameLens, uint(len(name)))
		values, valueLens = append(values, cString(value)), append(valueLens, uint(len(value)))
	}
	return start(conn, sql, uint(len(sql)), format, uint(len(format)),
		names, nameLens, values, valueLens, uint(len(params)))
}
