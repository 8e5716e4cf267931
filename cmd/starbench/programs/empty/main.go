// Empty does nothing: its run time is the lower bound for a Go program.
package main

func main() {}
