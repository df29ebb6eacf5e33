/* Where ragged results go: the stages before and after a run. See ltbulk_plan and ltbulk_pack. */
#ifndef LTBULK_LAYOUT_H
#define LTBULK_LAYOUT_H

#include "records.h"

int64_t ltbulk_plan_results(const struct ltbulk_job *job, struct size_rule rule);
int64_t ltbulk_pack_results(const struct ltbulk_job *job, size_t block_size);

#endif
