# Articles, pronouns, prepositions, conjunctions, auxiliaries and the commonest adverbs.
english: >-
  a about above after again against all also although am an and another any anybody anyone anything
  are aren't as at be because been before being below between both but by can can't cannot could
  couldn't did didn't do does doesn't doing don't down during each either else etc even ever every
  few for from get gets getting got had hadn't has hasn't have haven't having he her here hers herself
  him himself his how however i i'd i'll i'm i've if in into is isn't it it's its itself just let many
  may me might more most much must my myself neither no nor not now of off on once one only onto or
  other others our ours out over please re said same shall she should shouldn't since so some someone
  something still such than that that's the their theirs them themselves then there there's these they
  they're this those though through thus to too under until up upon us very via vs was wasn't we we're
  were weren't what what's when where whether which while who whom whose why will with within without
  won't would wouldn't yet you you're your yours yourself
german: >-
  aber alle als am an auch auf aus bei bin bis bitte da damit dann das dass dem den denn der des die
  diese diesem diesen dieser dieses doch du durch ein eine einem einen einer eines er es für gegen habe
  haben hat hatte ich ihm ihn ihr ihre ihrem ihren im in ins ist kann kein keine können man mehr mein
  meine meinem meinen meiner mich mir mit muss nach nicht noch nur ob oder ohne schon sehr sein seine
  seinem seinen seit sich sie sind so um und uns unter vom von vor war warum was weil wenn wer werden
  wie wir wird wo wurde während zu zum zur über
french: >-
  a à ai au aussi aux avec avez avoir c ça ce ces cet cette comme comment d dans de depuis des donc du
  elle elles en est et été être il ils j je l la le les leur leurs lui m ma mais me mes moi mon n ne
  nos notre nous on ont ou où par pas peut plus pour pourquoi qu quand que quel quelle qui s sa sans se
  ses si son sont sous suis sur te tous tout très tu un une vos votre vous y était
spanish: >-
  a al como cómo con cuando de del desde donde el él ella ellos en entre era es esa ese eso esta está
  están este esto fue ha han hasta hay he la las le les lo los me mi mis muy más ni no nos o para pero
  por porque puede puedo que qué se ser si sí sin sobre son su sus también te tengo tiene todo tu un
  una uno y ya yo
portuguese: >-
  a à ao aos as até com como da das de do dos e é ela ele eles em entre era essa esse esta está este eu
  foi há isso já mais mas me meu minha muito na nas no nos não o os ou para pela pelo por porque quando
  que se sem ser seu sobre sua são também tem um uma você
italian: >-
  a ad ai al alla anche che chi ci come con da dal dalla degli dei del della delle di e è ed era gli ha
  hanno ho i il in io l la le lo loro ma mi mia mio ne nei nel nella non o per perché più quando questa
  questo se si sono su sua sul sulla suo tra un una uno
dutch: >-
  aan al als bij dan dat de deze die dit door een en er geen had heb hebben heeft het hij hoe ik in is
  je kan maar me met mijn naar niet nog of om ook op over te tot u uit van voor waarom was wat we wel
  werd wordt ze zich zij zijn zo
turkish: >-
  ama ancak ben beni benim bir biz bu bunu bunun da daha de diye en gibi göre hangi hem her için ile
  ilk ise kadar ki kim mi mı mu mü nasıl ne neden o olan olarak oldu olduğu olmuştur onun sonra
  tarafından ve veya ya çok önce üzere üzerine şu
russian: >-
  а без бы был была были было быть в вам вас во вот все вы где да для до его ее её если есть еще ещё
  же за и из или им их к как когда который ли меня мне мой моя мы на нас не нет но о об он она они оно
  от по почему при с со так также то только ты у уже что чтобы это этот я
arabic: >-
  أن أو أي إذا إلى إن التي الذي الى ان بعد بين ثم حتى ذلك على عن عند في قبل قد كان كانت كل كما كيف لا
  لقد لم لن له لها ما مع من هذا هذه هل هو هي و
chinese: >-
  的 了 是 在 和 与 與 及 或 也 都 就 而 但 却 卻 并 並 又 还 還 把 被 之 其 这 這 那 我 你 他 她 它 们
  們 个 個 着 著 吗 嗎 呢 吧 罢 啊 么 麼 很 于 於 一 不 有 为 為 以 因为 因為 所以 可以 可是 如果 虽然
  雖然 然而 然后 然後 已经 已經 自己 大家 现在 現在 时候 時候 知道 觉得 覺得 似乎 大概 自然 其实 其實
  无论 無論 此外 由于 由於 对于 對於 关于 關於 以及 因此 如此 如何 怎样 怎樣 没有 沒有 只要 即使 忽然
japanese: >-
  の は が を に で と も へ や から まで より です ます した して する ある いる ない こと もの これ それ
  この その ため よう
