/* Where a model's time went, for people. */
#ifndef INGOT_CLI_PROFILE_TABLE_H
#define INGOT_CLI_PROFILE_TABLE_H

#include "cli/profile/recording.h"

/* Prints to stderr a table for each phase that ran. */
ingot_status profile_print_tables(const profile_model *model);

#endif
