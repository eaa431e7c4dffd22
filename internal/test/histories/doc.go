// Package histories tests the binary against a model. A history is a seeded, random series of changes to a source,
// a target and a job, and of commands, some of which are killed. After each command the test reads both ends itself,
// and checks that the verdict is true, that no row was doubled or removed, and that no stop was needless.
//
//	WAYBILL_TEST_HISTORIES=10000     how many histories to run
//	WAYBILL_TEST_FIRST_HISTORY=5001  the seed of the first
//	WAYBILL_TEST_FAILURES=100        after how many failures to stop
//	WAYBILL_TEST_HISTORY=17          run only this one, and print its steps
//
// A seed fixes every choice, but not which of several channels has committed when a run is killed.
package histories
