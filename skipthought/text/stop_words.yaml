# Articles, pronouns, prepositions, conjunctions, auxiliaries and the commonest adverbs.
english: >-
  a about above after again against all already also although always am among an and another any
  anybody anymore anyone anything are aren't around as at be because been before being below between
  both but by can can't cannot could couldn't did didn't do does doesn't doing don't down during
  each either else enough etc even ever every everything few for from get gets getting got had
  hadn't has hasn't have haven't having he her here hers herself him himself his how however i i'd
  i'll i'm i've if in into is isn't it it's its itself just let many may me might more most much
  must my myself neither never no nobody none nor not nothing now of off often on once one only onto
  or other others our ours out over please re said same shall she should shouldn't since so some
  someone something still such than that that's the their theirs them themselves then there there's
  these they they're this those though through thus to too under until up upon us very via vs was
  wasn't we we're were weren't what what's when where whether which while who whom whose why will
  with within without won't would wouldn't yet you you're your yours yourself
german: >-
  aber alle alles als also am an andere auch auf aus bei beim bin bis bist bitte da dafür damit dann
  das dass dem den denn der des die diese diesem diesen dieser dieses doch dort du durch ein eine
  einem einen einer eines er es etwas euch für ganz gegen habe haben hat hatte hier ich ihm ihn
  ihnen ihr ihre ihrem ihren im immer in ins ist jede jeden jeder jetzt kann kein keine keinen
  können mal man mehr mein meine meinem meinen meiner mich mir mit muss nach nicht nichts nie noch
  nur ob oder oft ohne schon sehr sein seine seinem seinen seit sich sie sind so sollte um und uns
  unser unsere unter viel viele vom von vor war waren warum was weil welche wenn wer werden wie
  wieder wir wird wo wurde wurden während zu zum zur zwischen über
french: >-
  a ai alors après assez au aucun aucune aussi autre autres aux avant avec avez avoir avons beaucoup
  bien c car ce cela celle celui ces cet cette chaque chez comme comment contre d dans de depuis des
  donc dont du déjà elle elles en encore entre est et fait faut ici il ils j jamais je l la le les
  leur leurs lui m ma mais me mes moi mon même n ne ni non nos notre nous on ont ou où par parce pas
  peu peut plus pour pourquoi qu quand que quel quelle qui rien s sa sans se ses si sommes son sont
  sous souvent suis sur te toujours tous tout toute toutes trop très tu un une vers vos votre vous y
  à ça était été êtes être
spanish: >-
  a al algo algún antes aquí así cada como con contra cuando cuál cuándo cómo de del demasiado desde
  después donde dónde el ella ellos en entre era es esa ese eso esta estaba estas este esto estos
  estoy está están fue fueron ha había han hasta hay he la las le les lo los me mi mis mucho muy más
  nada nadie ni ninguna ninguno ningún no nos nuestra nuestro nunca o otra otro para pero por porque
  puede puedo que quien quién qué se ser si siempre sin sobre solo son su sus sí también tan te
  tengo tiene toda todas todo todos tu un una unas uno unos usted y ya yo él
catalan: >-
  a això al als altre altres amb aquest aquesta aquestes aquests cada com de del dels des el ell
  ella els en encara entre era es està fins ha han hi ho i ja jo la les li més molt no o on per
  perquè però pot quan que què qui se sense ser seu seva si sobre són també tot tots un una va és
portuguese: >-
  a ainda algo antes ao aos aqui as até cada com como da das de depois do dos e ela ele eles em
  entre era eram essa esse esta este estou está estão eu foi foram há isso isto já lhe mais mas me
  mesmo meu meus minha muito na nada nas nem nenhum no nos nossa nosso num numa nunca não o onde os
  ou para pela pelo pode por porque qual quando que quem se sem sempre ser seu seus sobre sua suas
  são só também tem tenho ter toda todas todo todos um uma você à é
italian: >-
  a abbiamo ad agli ai al alla alle anche ancora avere che chi ci come con cosa così cui da dai dal
  dalla degli dei del della delle dello di dopo dove e ed era essere fra già gli ha hai hanno ho i
  il in io l la le lei lo loro lui ma mai mi mia mio molto ne nei nel nella nelle nessun nessuno
  niente noi non nostra nostro nulla o ogni per perché più può quando quella quello questa questo se
  sempre senza si siamo solo sono stata stato su sua sui sul sulla sulle suo ti tra troppo tutti
  tutto un una uno è
dutch: >-
  aan al alle als altijd ben bij daar dan dat de deze die dit door dus een en er geen had heb hebben
  hebt heeft hem het hier hij hoe hun iets ik in is je kan kunnen maar me meer met mij mijn moet
  naar niet niets niks nog nooit nu of om onder ons onze ook op over te toch tot tussen u uit van
  veel voor waar waarom was wat we wel werd wie wij wil worden wordt zal ze zeer zich zij zijn zo
  zonder zou
turkish: >-
  ama ancak artık bana bazı ben beni benim bile bir biz bize bu bunlar bunu bunun bütün da daha de
  değil diye en eğer fakat gibi göre hangi hem hep her hiç idi ile ilk ise için kadar kaç kendi ki
  kim mi mu mü mı nasıl ne neden nedir nerede o olan olarak oldu olduğu olmak olmuştur olup onun
  sadece sen siz sonra tarafından tüm var ve veya ya yok çok çünkü önce üzere üzerine şey şu
russian: >-
  а без будет бы был была были было быть в вам вас весь во вот все всегда всего всех всё вы где да
  даже для до его ее ей ему если есть еще ещё её же за зачем здесь и из или им их к как когда
  который кто ли между меня мне много может мои мой моя мы на над нам нас наш наша наши не нет ни
  никогда ничего но ну о об он она они оно опять от очень перед по под пожалуйста после потому
  почему при про раз с свой себя сейчас снова со так также там то тоже только тут ты у уже чем через
  что чтобы эта эти это этой этом этот я
arabic: >-
  أن أنا أنت أنه أو أي أيضا إذا إلا إلى إن التي الذي الذين الى ان انا بعد به بها بين تلك ثم جدا حتى
  حيث ذلك شيء على عن عند غير في فيه فيها قبل قد كان كانت كل كما كيف لا لدي لقد لكن لم لن له لها لي
  ليس ما ماذا مع من منذ نحن هذا هذه هل هناك هو هي و وفي ولا ومن وهو
chinese: >-
  的 了 是 在 和 与 與 及 或 也 都 就 而 但 却 卻 并 並 又 还 還 把 被 之 其 这 這 那 我 你 他 她 它 们
  們 个 個 着 著 吗 嗎 呢 吧 罢 啊 么 麼 很 于 於 一 不 有 为 為 以 因为 因為 所以 可以 可是 如果 虽然
  雖然 然而 然后 然後 已经 已經 自己 大家 现在 現在 时候 時候 知道 觉得 覺得 似乎 大概 自然 其实 其實
  无论 無論 此外 由于 由於 对于 對於 关于 關於 以及 因此 如此 如何 怎样 怎樣 没有 沒有 只要 即使 忽然
japanese: >-
  の は が を に で と も へ や から まで より です ます した して する ある いる ない こと もの これ それ この その ため よう あります ありません います けど さらに
  しかし しています そして だった でした でも ですが という とても など なし ました ません
swedish: >-
  alla allt att av bara blev bli blir de dem den denna det detta din du där efter eller en ett från
  för ha hade han har hon hur här i inga ingen inget inte jag kan man med mellan men mig min mina
  mitt mot mycket måste nu när någon något och också om oss på sedan sig sin ska skulle som så till
  under upp ur ut utan vad var vara varför vi vid vill vår än är över
danish: >-
  af aldrig alle alt at bare blev bliver da de dem den denne der det dette dig din du efter eller en
  er et for fra ham han har havde have hun hvad hvis hvor hvordan hvorfor i ikke ind ingen intet jeg
  kan man med meget men mig min mine mit mod noget nogle nu når og også om op os over på sig sin
  skal som så til ud uden under var ved vi vil vores være
norwegian: >-
  aldri alle alt at av bare ble bli blir da de deg dem den denne der det dette din du eller en er et
  etter for fra ha hadde han har hun hva hvis hvor hvordan hvorfor i ikke ingen ingenting inn jeg
  kan man med meg men min mine mitt mot mye må noe noen nå når og også om opp oss over på seg sin
  skal som så til under ut uten var ved veldig vi vil vår være å
finnish: >-
  aina ei eivät en et että he hän ja jo joka jos jotka kaikki kanssa koska kuin kuinka kun liian me
  meidän miksi mikä minulla minun minä miten mitä mitään mutta myös ne niin nyt ole olen oli olisi
  olla ollut on ovat se sekä sen siitä sitä tai te tämä tämän vaan vai vain vielä voi
polish: >-
  a aby albo ale ani bardzo bez bo by być był była było były ci co czy dla dlaczego do gdy gdzie go
  i ich ja jak jako jego jej jest jestem jeszcze jeśli już kiedy która które który lub ma mam mi
  mnie moja moje może mój na nad nam nas nasz nasza nic nie nigdy o od oraz po pod przed przez przy
  się są ta tak także tam te tego tej ten też to tu tylko tym w we więc wszystko z za zawsze zbyt ze
  że
czech: >-
  a aby ale ani až bez by byl byla bylo být co do i jak jako je jeho jejich jen ještě již jsem jsme
  jsou já k kde když která které který mi mnou moc moje má mám mě můj na nad nebo nejsou není nic
  nikdy nám nás náš o od po pod pro protože proč před při s se si tak také tam ten to toho tom tu u
  už v ve velmi vše z za ze že
hungarian: >-
  a aki akkor amely ami amikor az azonban azt be csak de egy el ez ezt fel ha hanem hogy hogyan igen
  is itt kell ki között le lehet lesz meg mert mi minden mindig mint mit miért most már még nagyon
  nekem nem nincs sem semmi soha sok szerint túl után vagy vagyok van vannak volt én és úgy
romanian: >-
  a această acest acum ai al ale am ar are au ca care ce cel cu cum când că dacă dar de deja despre
  din doar după e ea ei el este eu fi foarte fost fără iar la le lor lui mai mea meu mult mă ne nici
  nimic noi nu o pe pentru prea prin până sa sau se sunt să tot un unei unui va în între şi și
indonesian: >-
  ada adalah agar akan aku anda apa atau bagaimana bahwa banyak belum bisa dalam dan dapat dari
  dengan di dia hanya harus ia ini itu jika juga kami karena ke kita lagi lebih masih mereka oleh
  pada para saat saja sangat saya sebagai sejak selalu semua seperti sering setelah setiap sudah tak
  tapi telah terlalu tersebut tetapi tidak untuk yang
vietnamese: >-
  bị bởi cho chúng chưa chỉ các cái còn có cũng cả của gì hay hoặc khi không là lại mà mình một
  nhiều như nhưng những nào này nên nếu phải quá ra rất rồi sau sẽ thì trong trên tôi tại từ và vào
  vì vẫn về với đang đã đó được đến để ở
ukrainian: >-
  а або але без би був була були було бути в вже ви вона вони все від він де для до дуже ж з за
  завжди зі й коли мене мені ми моя мій на нам нас наш не немає ні нічого по при про під після та
  так також тільки у це цей чи чому ще що щоб я як який якщо є і із їх її
bulgarian: >-
  а аз ако без беше би в вече все във да до е за защо защото и или им има как като кога който която
  към ли ме ми много може на не ни ние нищо но няма от по при с са само се си след сме съм със също
  тази те това този той тя че ще
greek: >-
  ένα ένας έχει έχω ή ήταν αλλά αν από αυτά αυτή αυτό για γιατί δεν είναι εγώ η θα κάθε και μας με
  μετά μη μια μου να ο οι πιο πολύ που πως σας σε στα στη στην στις στο στον τίποτα τα τη την της τι
  τις το τον του τους των χωρίς όλα όταν ότι
hebrew: >-
  אבל או אז אחרי איך אין אל אם אנחנו אני את בין גם הוא היא היה הם זאת זה יותר יש כבר כדי כי כל כלום
  כמו לא לו לי למה לנו מאוד מה מן עד עוד על עם רק של שלי שלנו
persian: >-
  آن از است اما او اگر این با باید بر برای به بود تا خود خیلی در را شد شده ما من می نمی نه نیست ها
  های هر هست هم همه هیچ و چرا چه کرد که یا یک
hindi: >-
  अपने अब आप इस उस एक और कर करने का कि किया की कुछ के को कोई क्या क्यों गया जब जो तक तो था थी थे
  नहीं ने पर बहुत भी मुझे में मेरा मेरी मेरे मैं यह या रहा रही लिए लेकिन वह से हम ही हूँ है हैं हो
korean: >-
  것 그 그래서 그러나 그런데 그리고 나는 내 너무 더 많이 매우 및 수 안 않습니다 않아요 없습니다 없어요 없음 우리 이 입니다 있는 있다 있습니다 있어요 잘 저는 정말 제 좀
  하는 하지만 한 합니다
thai: >-
  กว่า กับ การ ก็ ของ ครับ ความ คือ ค่ะ จะ จาก ฉัน ด้วย ที่ นั้น นี้ ผม มาก มี ยัง ว่า หรือ อยู่
  เป็น เพราะ เรา เลย แต่ และ แล้ว โดย ใน ให้ ได้ ไป ไม่ ไม่มี
