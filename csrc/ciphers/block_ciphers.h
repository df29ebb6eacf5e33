/* Every block cipher, over the word that has been included. */
#include "aes.h"
#include "fantomas.h"
#include "gift.h"
#include "piccolo.h"
#include "present.h"
