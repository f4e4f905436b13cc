/* Stand-in for NCCL: enough to link against. */
int ncclGetVersion(int *version)
{
	*version = 2;
	return 0;
}
