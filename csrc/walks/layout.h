/* Where ragged results go: the stages before and after a run. See ltbulk.h. */
#ifndef LTBULK_LAYOUT_H
#define LTBULK_LAYOUT_H

#include "../base/job.h"

int64_t ltbulk_plan_results(const struct ltbulk_job *job, size_t block_size);
int64_t ltbulk_pack_results(const struct ltbulk_job *job, size_t block_size);

#endif
