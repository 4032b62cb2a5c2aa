/* A Unigram score as `tokenizers` reads it, which may be one bit off. That bit decides between
 * cuts of equal score, as in a row of dashes. */
#ifndef INGOT_TEXT_JSON_SCORE_H
#define INGOT_TEXT_JSON_SCORE_H

/* `exact` is the correctly rounded value of a number that the file gives in its shortest form. */
double ingot_score_as_tokenizers_reads(double exact);

#endif
