/// `awaitscope doctor`: what works here, what does not, and the remedy.
#ifndef INSPECTOR_CLI_DOCTOR_COMMAND_H
#define INSPECTOR_CLI_DOCTOR_COMMAND_H

#include "commands.h"

#define DOCTOR_SUMMARY "Check what works on this machine and with a target"

int run_doctor(const struct command_host *host, int argc, char **argv);

#endif
