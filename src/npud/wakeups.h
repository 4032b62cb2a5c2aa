#ifndef INGOT_NPUD_WAKEUPS_H
#define INGOT_NPUD_WAKEUPS_H

/* The cores keep every processor busy. From Linux 6.12 on, a thread that asks for a short slice is
 * run as soon as it wakes. Threads and processes that it starts do not inherit that. */
void npud_ask_for_prompt_wakeups(void);

#endif
