/* Runs a command with the kernel refusing process_vm_readv, process_vm_writev and membarrier. */
#include "refuse.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc > 1 && refuse_system_call(SYS_process_vm_readv) && refuse_system_call(SYS_process_vm_writev) &&
        refuse_system_call(SYS_membarrier))
        execv(argv[1], argv + 1);
    perror("confined");
    return 1;
}
