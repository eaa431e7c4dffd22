// Package e2e tests the waybill binary as users run it, on real servers. Names
// such as A1 number the hard cases: faults that users of other tools have met.
//
// With WAYBILL_TEST_FULL set, the large cases run at their full size.
package e2e
